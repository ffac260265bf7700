// Runs `bugb mcp` under the official client. Reads a list of [tool, arguments], and prints what the server said.
import { json } from "node:stream/consumers";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const calls = /** @type {[string, Record<string, unknown>][]} */ (await json(process.stdin));
const env = /** @type {Record<string, string>} */ (process.env);
const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command: "bugb", args: ["mcp"], env }));
try {
  const tools = (await client.listTools()).tools.map((tool) => tool.name).sort();
  const results = [];
  for (const [name, args] of calls) results.push(await client.callTool({ name, arguments: args }));
  await client.ping();
  console.log(JSON.stringify({ tools, results }));
} finally {
  await client.close();
}
