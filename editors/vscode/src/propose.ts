// "Propose an entitlement…": the server's code action of that name, for any finding in the open file.
import * as vscode from "vscode";
import { CodeActionRequest, Command, type LanguageClient, Range } from "vscode-languageclient/node";

import { PROPOSE } from "./prompts";

export async function proposeEntitlement(client: LanguageClient): Promise<void> {
  const document = vscode.window.activeTextEditor?.document;
  const actions =
    document &&
    (await client.sendRequest(CodeActionRequest.type, {
      textDocument: client.code2ProtocolConverter.asTextDocumentIdentifier(document),
      range: Range.create(0, 0, document.lineCount, 0),
      context: { diagnostics: [] },
    }));
  const choices = (actions ?? [])
    .map((action) => (Command.is(action) ? action : action.command))
    .flatMap((command) => (command?.command === PROPOSE ? [{ label: command.title, command }] : []));
  if (choices.length === 0) {
    void vscode.window.showInformationMessage(
      "No finding in the open file can have an entitlement. It must be behind a guard, and not be about ownership.",
    );
    return;
  }
  const choice = await vscode.window.showQuickPick(choices, { placeHolder: "The finding that is by design" });
  if (choice) await vscode.commands.executeCommand(PROPOSE, choice.command.arguments?.[0]);
}
