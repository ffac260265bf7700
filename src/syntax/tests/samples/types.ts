import type { Request } from "express";
import fs = require("fs");
declare const process: any;
interface Body extends Base, ns.Other<string> { id: number; tags?: string[]; run(): void }
export type Input = z.infer<typeof Schema> & { kind: "a" | "b" | null };
export const User = z.object({});
export type User = z.infer<typeof User>;
enum Kind { A, B = 5, C, D = "d" }
export namespace Outer.Inner { export const a = 1; const b = 2; export function f() { return b; } }
const body = process.body as Body, sure = (<Body>body)!.id satisfies number;
function overloaded(a: string): void;
function overloaded(this: Window, a?: readonly string[], { b }: Input = {}, ...c: [number, Kind.A]): Promise<Body> {}
@Controller("orders")
export abstract class Orders extends Base<Body> implements Other {
  @Inject() private readonly repo: Repo<User>;
  limit: number = 5;
  constructor(private service: Service, @Inject(TOKEN) readonly token, plain) { super(); }
  @Get(":id")
  @UseGuards(Auth)
  async find(@Param("id") id: string) {
    const one = await this.http.get<Body>(id);
    if (!check<Body>(id)) return;
    return await sql<Body>`select ${id}`;
  }
  abstract other(): void;
}
const rows = db.sql<Array<{ id: number }>>`select ${body}`.execute(), many = await sql<Body[]>`a ${body}`;
export = Orders;
