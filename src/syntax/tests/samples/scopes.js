function outer(a, { b } = {}, c = a, ...rest) {
  const read = () => late + hoisted(arguments);
  { let a = 1; var hoistedVar = a; }
  var a;
  let late = a;
  function hoisted() { late = arguments[0]; return outer; }
}
const named = function again(n) { return again(n, arguments); };
const generator = function* () { yield* named; };
class Store extends Base {
  cache = new Map();
  #secret = () => this.cache;
  static shared = 1;
  static { run(this); }
  get size() { return super.size; }
  set size(value) {}
  static async of() {}
}
const Anonymous = class { label = named; constructor(named) { super(named); } };
