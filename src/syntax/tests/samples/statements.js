"use strict";
const { a, b: { c = 1 }, [a]: d, e = 2, ...rest } = require("x"), [, f, /* , */ g = 3, ...more] = rest;
let text = `a${a}\n${c}` + 'b\u{41}\x41\q', none;
text += a?.b?.[c]?.(...d);
none ??= /x+/gi;
[a.x, none] = [none, -1];
for (let i = 0; i < 3; i++) continue;
for (;;) break;
for (const [k, v] of a) run(k);
for (var key in a) run(key);
do { run(); } while (a);
try { run(); } catch ({ message }) { throw message; } finally { run(); }
if (typeof a !== "string" || !(a in c)) run(1); else if (a instanceof c) run(2); else run(3);
delete a[run()], void run(), new a.B;
leaked = a ? undefined : { a, "b-c": 1, 2: null, [c]: 1.5, m() {}, get g() {}, set g(v) {}, ...d };
module.exports.handler = async () => await import("./y");
require(a);
sql`select ${a}`;
const view = <a href={a} hidden {...d}>text{c}{/* no */}<View.Item on={() => a} /></a>, empty = <>{a}</>;
