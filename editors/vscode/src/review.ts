// "Review entitlement proposals": shows the guard and the findings that one would lift, then asks for a decision.
import * as vscode from "vscode";
import { ExecuteCommandRequest, type LanguageClient } from "vscode-languageclient/node";

import { showPage } from "./pages";
import { placeInProject } from "./project";

/** The result of `bugb.entitle.review`. */
interface Awaiting {
  by: string | null;
  proposals: { id: string; title: string; page: string }[];
}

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
  await showPage("Entitlement proposal.txt", proposal.page);
  const decision = await vscode.window.showQuickPick(DECISIONS, { placeHolder: proposal.label, ignoreFocusOut: true });
  if (decision) await vscode.commands.executeCommand(decision.command, { uri, id: proposal.id, by });
}
