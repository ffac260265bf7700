// "Review entitlement proposals": shows the guard and the findings that one would lift, then asks for a decision.
import * as vscode from "vscode";
import { ExecuteCommandRequest, type LanguageClient } from "vscode-languageclient/node";

/** The result of `bugb.entitle.review`. */
interface Awaiting {
  by: string | null;
  proposals: { id: string; title: string; page: string }[];
}

export const PAGE_SCHEME = "bugb-proposal";

/** A page is its address's query, so one that has changed is never shown from the editor's cache. */
export const pages: vscode.TextDocumentContentProvider = { provideTextDocumentContent: (uri) => uri.query };

const DECISIONS = [
  { label: "Defer", description: "leaves it for later", command: "bugb.entitle.defer" },
  { label: "Reject", description: "records why not", command: "bugb.entitle.reject" },
  { label: "Accept", description: "writes @entitles to the source", command: "bugb.entitle.accept" },
];

export async function reviewProposals(client: LanguageClient): Promise<void> {
  const place = await placeInProject();
  if (!place) return;
  const uri = client.code2ProtocolConverter.asUri(place);
  const request = { command: "bugb.entitle.review", arguments: [{ uri }] };
  const { by, proposals } = (await client.sendRequest(ExecuteCommandRequest.type, request)) as Awaiting;
  if (proposals.length === 0) {
    void vscode.window.showInformationMessage("No entitlement proposal awaits a decision.");
    return;
  }
  const choices = proposals.map(({ id, title, page }) => ({ label: title, description: id, id, page }));
  const proposal = await vscode.window.showQuickPick(choices, { placeHolder: "The proposal to review" });
  if (!proposal) return;
  const page = vscode.Uri.from({ scheme: PAGE_SCHEME, path: "/Entitlement proposal.txt", query: proposal.page });
  await vscode.window.showTextDocument(page, { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true });
  const decision = await vscode.window.showQuickPick(DECISIONS, { placeHolder: proposal.label, ignoreFocusOut: true });
  if (decision) await vscode.commands.executeCommand(decision.command, { uri, id: proposal.id, by });
}

/** The open file comes first, since it may lie in a repository of its own inside a folder. */
async function placeInProject(): Promise<vscode.Uri | undefined> {
  const file = vscode.window.activeTextEditor?.document.uri;
  const folders = vscode.workspace.workspaceFolders ?? [];
  if (file?.scheme === "file" && (folders.length === 0 || vscode.workspace.getWorkspaceFolder(file))) return file;
  if (folders.length === 0) throw new Error("Open a project first.");
  return folders.length === 1 ? folders[0]?.uri : (await vscode.window.showWorkspaceFolderPick())?.uri;
}
