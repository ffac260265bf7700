// vscode.mjs EXTENSION.vsix SCENE: installs it in code-server, which is VS Code in a browser, and plays one scene on
// the current folder. tests/e2e/lsp/real_editors.rs makes the project.
import { execFileSync, spawn } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { createInterface } from "node:readline";
import { launch } from "./chromium.mjs";

const home = resolve("../code-server");
mkdirSync(`${home}/User`, { recursive: true });
const settings = { "workbench.startupEditor": "none", "git.enabled": false, "chat.disableAIFeatures": true };
writeFileSync(`${home}/User/settings.json`, JSON.stringify(settings));
const folders = ["--user-data-dir", home, "--extensions-dir", `${home}/extensions`];
// With no gallery and no updates, it talks to nobody.
// Unless it was started from a terminal, it takes PATH from a login shell, which would not find this bugb.
const env = { ...process.env, EXTENSIONS_GALLERY: "{}", VSCODE_CLI: "1" };
execFileSync("code-server", [...folders, "--install-extension", process.argv[2]], { env });
const password = crypto.randomUUID();
const quiet = ["--disable-telemetry", "--disable-update-check", "--disable-workspace-trust"];
const server = spawn("code-server", [...folders, ...quiet, "--bind-addr", "127.0.0.1:0", "."], {
  env: { ...env, PASSWORD: password },
  stdio: ["ignore", "pipe", "inherit"],
  detached: true,
});

async function address() {
  for await (const line of createInterface(server.stdout)) {
    const found = /listening on (http:\S+)/.exec(line);
    if (found) return found[1];
  }
  throw new Error("code-server did not start");
}

const browser = await launch();
try {
  const origin = await address();
  server.stdout.resume();
  const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
  page.setDefaultTimeout(120_000);
  await page.route(
    (url) => url.hostname !== "127.0.0.1",
    (route) => route.abort(),
  );
  await page.request.post(`${origin}login`, { form: { password } });
  await page.goto(origin);

  const prompt = page.locator(".quick-input-widget");
  /** @param {string} label */
  const pick = (label) => prompt.getByRole("option", { name: label }).first().click();
  /** @param {string} title */
  const command = async (title) => {
    await page.keyboard.press("F1");
    await prompt.locator("input[type=text]").fill(`>bugb: ${title}`);
    await pick(title);
  };
  /** @type {(question: string, text: string) => Promise<void>} */
  const answer = async (question, text) => {
    await prompt.getByText(question).waitFor();
    await prompt.locator("input[type=text]").fill(text);
    await page.keyboard.press("Enter");
  };

  /** @type {Record<string, () => Promise<void>>} */
  const scenes = {
    async entitlement() {
      await page.getByRole("treeitem", { name: "console.py" }).click();
      await page.locator(".squiggly-error").first().waitFor();

      await command("Propose an entitlement…");
      await pick("path-traversal at POST /export");
      await answer("The role", "Operator");
      await answer("What it is entitled to", "choose-path");
      await answer("Why is this by design", "Operators own the disk");
      await page.locator(".notifications-toasts").getByText("Proposed ent-").waitFor();

      await command("Review entitlement proposals (accepting writes @entitles to the source)");
      await pick("Operator to choose-path");
      await page.locator(".view-line", { hasText: /Accepted,\sit\slifts\s1\sfinding/ }).waitFor();
      await pick("Accept");
      await answer("Your name", "Test");
      await page.locator(".view-line", { hasText: /#\s@entitles\s#operator/ }).waitFor();
      await page.locator(".squiggly-error").first().waitFor({ state: "detached" });
    },

    async draft() {
      // No installed extension knows this language, so only the file's name can start bugb.
      await page.getByRole("treeitem", { name: "Find.svelte" }).click();
      await page.locator(".squiggly-error").first().waitFor();

      await page.getByRole("treeitem", { name: "console.py" }).click();
      await page.locator(".codelens-decoration", { hasText: /POST\s\/export.*operator_only/ }).waitFor();
      await page.locator(".view-line", { hasText: /@app\.post/ }).click();
      await page.keyboard.press("Control+.");
      await page.locator(".action-widget").getByText("Draft a threat model…").waitFor();
      await page.keyboard.press("Enter");
      await page.locator(".view-line", { hasText: /\+#\s@actor\sOperator/ }).waitFor();
      await pick("Write it");
      await page.locator(".view-line", { hasText: /^#\s@asset\sConsole/ }).waitFor();
    },
  };
  await scenes[process.argv[3]]();
} finally {
  // Its group, since it runs the editor in further processes.
  if (server.pid) process.kill(-server.pid);
  await browser.close();
}
