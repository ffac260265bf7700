// "Draft a threat model…": shows what `bugb model init` would write, and writes it if the person agrees.
import * as vscode from "vscode";
import { ExecuteCommandRequest, type LanguageClient } from "vscode-languageclient/node";

import { showPage } from "./pages";
import { placeInProject } from "./project";

export const DRAFT = "bugb.draftModel";

/** The result of `bugb.model.draft`. */
interface Draft {
  patch: string;
  summary: string;
}

const WRITE = { label: "Write it", description: "adds these comments to the files" };
const LEAVE = { label: "Leave it", description: "changes nothing" };

export async function draftModel(client: LanguageClient): Promise<void> {
  const place = await placeInProject();
  if (!place) return;
  const uri = client.code2ProtocolConverter.asUri(place);
  const request = { command: "bugb.model.draft", arguments: [{ uri }] };
  const { patch, summary } = (await vscode.window.withProgress(
    { location: vscode.ProgressLocation.Window, title: "bugb: drafting a threat model" },
    () => client.sendRequest(ExecuteCommandRequest.type, request),
  )) as Draft;
  if (!patch) {
    void vscode.window.showInformationMessage(summary);
    return;
  }
  await showPage("Threat model draft.diff", patch);
  const choice = await vscode.window.showQuickPick([LEAVE, WRITE], { placeHolder: summary, ignoreFocusOut: true });
  if (choice === WRITE) await vscode.commands.executeCommand("bugb.model.write", { uri });
}
