// Starts `bugb lsp`. All that is decided is decided there; this client adds the prompts that the protocol lacks.
import * as vscode from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

import { DRAFT, draftModel } from "./draft";
import { PAGE_SCHEME, pages } from "./pages";
import { completeArgument } from "./prompts";
import { proposeEntitlement } from "./propose";
import { reviewProposals } from "./review";

let client: LanguageClient | undefined;

export async function activate(context: vscode.ExtensionContext): Promise<void> {
  context.subscriptions.push(
    vscode.commands.registerCommand(DRAFT, () => draftModel(running())),
    vscode.commands.registerCommand("bugb.proposeEntitlement", () => proposeEntitlement(running())),
    vscode.commands.registerCommand("bugb.reviewProposals", () => reviewProposals(running())),
    vscode.workspace.registerTextDocumentContentProvider(PAGE_SCHEME, pages),
    vscode.workspace.onDidChangeConfiguration(async (change) => {
      if (change.affectsConfiguration("bugb.path")) {
        await deactivate();
        await start();
      }
    }),
  );
  await start();
}

export async function deactivate(): Promise<void> {
  if (client?.isRunning()) await client.dispose();
}

async function start(): Promise<void> {
  client = new LanguageClient(
    "bugb",
    { command: vscode.workspace.getConfiguration("bugb").get<string>("path") || "bugb", args: ["lsp"] },
    {
      // Secrets, annotations and settings are in files of any language.
      documentSelector: [{ scheme: "file" }],
      // The server then offers the draft on a route that no asset covers.
      initializationOptions: { commands: [DRAFT] },
      middleware: {
        async executeCommand(command, [argument], next): Promise<unknown> {
          const completed = await completeArgument(command, argument as object);
          return completed && next(command, [completed]);
        },
      },
    },
  );
  try {
    await client.start();
  } catch {
    void vscode.window.showErrorMessage(NOT_RUNNING);
  }
}

const NOT_RUNNING = "bugb is not running, so nothing is checked. Install it, or name it in the setting bugb.path.";

function running(): LanguageClient {
  if (!client?.isRunning()) throw new Error(NOT_RUNNING);
  return client;
}
