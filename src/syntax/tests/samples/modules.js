export { a as b, a as default, later };
import first, * as all from "x";
import { a, default as c, "d-e" as d } from "./y";
import "effect";
export const { e, f: g } = all, h = () => {};
export function i() {}
export default function () {}
export class J {}
export * from "z";
export * as k from "z";
export { l as m, default, default as n } from "z";
const load = createRequire(import.meta.url), fs = load("fs");
let later = 1;
