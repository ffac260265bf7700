// What the proofs of javascript.toml need in order to give a value to a library. Servers listen on loopback only.
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";

const require = createRequire(import.meta.url);
const [loaded, servers, folders] = [new Map(), new Map(), []];

export const FOLDER = "/srv/files";
export const CHOICES = ["ann", "42"];

/** A package. One whose default export is a function can also be called. */
export function lib(name) {
  if (!loaded.has(name)) {
    const module = require(name === "_" ? "lodash" : name);
    const isCallable = typeof module !== "function" && typeof module.default === "function";
    loaded.set(name, isCallable ? Object.assign((...given) => module.default(...given), module) : module);
  }
  return loaded.get(name);
}

/** What `make` gives, made once for each key. */
export function made(key, make) {
  if (!loaded.has(key)) loaded.set(key, make());
  return loaded.get(key);
}

export const purifier = () => made(purifier, () => lib("dompurify")(new (lib("jsdom").JSDOM)("").window));

export function joiValue(schema, given) {
  const { value, error } = schema.validate(given);
  return error ? undefined : value;
}

/** The value, if it passes a decorator of class-validator. */
export function decorated(key, makeDecorator, value) {
  const Holder = made(`decorator ${key}`, () => {
    const Fresh = class {};
    makeDecorator()(Fresh.prototype, "field");
    return Fresh;
  });
  const holder = Object.assign(new Holder(), { field: value });
  return lib("class-validator").validateSync(holder).length === 0 ? value : undefined;
}

/** What a field of the body is after a chain of express-validator that reported nothing. */
export async function chained(addStep, value) {
  const request = { body: { field: value } };
  const errors = await addStep(lib("express-validator").body("field")).run(request);
  return errors.isEmpty() ? request.body.field : undefined;
}

/** The value, if it fits a schema of TypeBox. */
export const fitting = (schema, value) => (lib("@sinclair/typebox/value").Value.Check(schema, value) ? value : undefined);

/** The body if a browser would read it as a page, and otherwise only its type. */
export const unlessMarkup = async (response) =>
  response.headers.get("content-type").includes("html") ? response.text() : response.headers.get("content-type");

async function served(key, setUp, path, options) {
  if (!servers.has(key)) {
    const application = lib("express")();
    setUp(application);
    application.use((_error, _request, response, next) => (response.headersSent ? next() : response.sendStatus(400)));
    servers.set(key, application.listen(0, "127.0.0.1"));
    await once(servers.get(key), "listening");
  }
  const response = await fetch(`http://127.0.0.1:${servers.get(key).address().port}${path}`, options);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

export async function closeServers() {
  for (const server of servers.values()) server.close().closeAllConnections();
  for (const folder of folders) rmSync(folder, { recursive: true });
}

/** The field as Express 5 gives it to a handler, when it is sent with brackets for each of its keys. */
export async function queried(value) {
  const setUp = (application) => application.get("/", (request, response) => response.json(request.query));
  return (await (await served(queried, setUp, `/?${lib("qs").stringify({ field: value })}`)).json()).field;
}

/** The field as a handler of Hono reads it behind the validator, whose schema asks for a number. */
export async function heldByHono(validator, part, value, schema = lib("zod").object({ field: lib("zod").coerce.number() })) {
  const application = new (lib("hono").Hono)().post("/", validator(part, schema), (c) => c.json(c.req.valid(part)));
  const sent = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify({ field: value }) };
  const response = await application.request(`/?${new URLSearchParams({ field: value })}`, sent);
  return response.ok ? (await response.json()).field : undefined;
}

/** The same behind celebrate. */
export function celebrated(part, value) {
  const [{ celebrate, Joi }, request] = [lib("celebrate"), { method: "POST", [part]: { field: value } }];
  const middleware = celebrate({ [part]: { field: Joi.number() } });
  return new Promise((resolve) => middleware(request, {}, (error) => resolve(error ? undefined : request[part].field)));
}

/** The response that a method of Express makes of the value. */
export function answered(method, value) {
  const setUp = (application) => application.get("/", (request, response) => response[method](request.query.text));
  return served(method, setUp, `/?${new URLSearchParams({ text: value })}`);
}

/** The name of an upload, as a handler behind the middleware reads it. */
export async function uploaded(key, makeMiddleware, read, name) {
  const setUp = (application) => application.post("/", makeMiddleware(), (request, response) => response.json(read(request)));
  const body = `--cut\r\nContent-Disposition: form-data; name="file"; filename="${name}"\r\n\r\ntext\r\n--cut--\r\n`;
  const headers = { "content-type": "multipart/form-data; boundary=cut" };
  return (await served(key, setUp, "/", { method: "POST", body, headers })).json();
}

/** The name, if `sendFile` sent something for it from a folder that has other files around it. */
export async function sent(name) {
  const setUp = (application) => {
    const top = mkdtempSync(join(tmpdir(), "proofs-"));
    folders.push(top);
    for (const file of ["a/files/ann", "a/files/a/b", "a/b", "etc/passwd"]) {
      mkdirSync(join(top, file, ".."), { recursive: true });
      writeFileSync(join(top, file), "text");
    }
    application.get("/", (request, response) => response.sendFile(`${top}/a/files/${request.query.name}`));
  };
  await served(sent, setUp, `/?${new URLSearchParams({ name })}`);
  return `./${name}`;
}

/** The SQL text of a fragment, apart from the bound values. */
export const drizzleText = (fragment) => new (lib("drizzle-orm/pg-core").PgDialect)().sqlToQuery(lib("drizzle-orm").sql`${fragment}`).sql;

export function kyselyText(fragment) {
  const { DummyDriver, Kysely, PostgresAdapter, PostgresQueryCompiler } = lib("kysely");
  const dialect = {
    createAdapter: () => new PostgresAdapter(),
    createDriver: () => new DummyDriver(),
    createQueryCompiler: () => new PostgresQueryCompiler(),
  };
  return fragment.compile(new Kysely({ dialect })).sql;
}
