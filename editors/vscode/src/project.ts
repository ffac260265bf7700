// Which project a command is for.
import * as vscode from "vscode";

/** The open file comes first, since it may lie in a repository of its own inside a folder. */
export async function placeInProject(): Promise<vscode.Uri | undefined> {
  const file = vscode.window.activeTextEditor?.document.uri;
  const folders = vscode.workspace.workspaceFolders ?? [];
  if (file?.scheme === "file" && (folders.length === 0 || vscode.workspace.getWorkspaceFolder(file))) return file;
  if (folders.length === 0) throw new Error("Open a project first.");
  return folders.length === 1 ? folders[0]?.uri : (await vscode.window.showWorkspaceFolderPick())?.uri;
}
