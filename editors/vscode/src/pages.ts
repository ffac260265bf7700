// Texts from the server, shown read-only beside the code.
import * as vscode from "vscode";

export const PAGE_SCHEME = "bugb-page";

/** A page is its address's query, so one that has changed is never shown from the editor's cache. */
export const pages: vscode.TextDocumentContentProvider = { provideTextDocumentContent: (uri) => uri.query };

export async function showPage(name: string, text: string): Promise<void> {
  const page = vscode.Uri.from({ scheme: PAGE_SCHEME, path: `/${name}`, query: text });
  await vscode.window.showTextDocument(page, { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true });
}
