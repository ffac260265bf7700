// The words that the server's commands need from a person.
import * as vscode from "vscode";

export const PROPOSE = "bugb.entitle.propose";

const NAME = "Your name, which is recorded with this";

/** For each command, its fields and the question for each. */
const QUESTIONS: Record<string, Record<string, string>> = {
  "bugb.decide": { reason: "Why? The reason is committed with the decision", by: NAME },
  [PROPOSE]: {
    actor: "The role that is entitled, such as Operator",
    capability: "What it is entitled to, in one word, such as choose-export-path",
    reason: "Why is this by design?",
  },
  "bugb.entitle.accept": { by: NAME },
  "bugb.entitle.reject": { reason: "Why is it rejected?", by: NAME },
  "bugb.entitle.defer": { by: NAME },
};

/** The argument with every answer in it, or nothing if the person backs out. A value that it has is the suggestion. */
export async function completeArgument(command: string, argument: object): Promise<object | undefined> {
  const completed: Record<string, unknown> = { ...argument };
  for (const [field, prompt] of Object.entries(QUESTIONS[command] ?? {})) {
    const suggestion = completed[field];
    completed[field] = await vscode.window.showInputBox({
      prompt,
      value: typeof suggestion === "string" ? suggestion : "",
      ignoreFocusOut: true,
      validateInput: (text) => (text.trim() ? undefined : "This cannot be empty"),
    });
    if (completed[field] === undefined) return undefined;
  }
  return completed;
}
