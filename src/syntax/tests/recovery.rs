//! A syntax error costs only the broken region.

use super::{print::print, read};
use crate::syntax::ir::{Expr, Span, Stmt};

/// Puts each broken snippet between two whole functions, which must come out as if it were not there.
fn keeps_neighbours(path: &str, [before, after]: [&str; 2], snippets: &[&str]) {
    let whole = print(&read(path, format!("{before}\n{after}\n")).unwrap());
    for snippet in snippets {
        let facts = read(path, format!("{before}\n{snippet}\n{after}\n")).unwrap();
        let printed = print(&facts);
        assert!(whole.lines().all(|line| printed.lines().any(|kept| kept == line)), "{snippet}\n{printed}");
        let first = before.lines().count() as u32 + 1;
        let lines = first..=first + snippet.lines().count() as u32;
        assert!(!facts.broken.is_empty(), "{snippet}");
        assert!(
            facts.broken.iter().all(|it| lines.contains(&it.line) && lines.contains(&it.end_line)),
            "{snippet}\n{:?}",
            facts.broken
        );
    }
}

#[test]
fn python_around_an_error_is_read() {
    let functions = ["def before(a):\n    run(a)\n", "@route('/b')\ndef after(b):\n    run(b, 'c')"];
    let snippets = [
        "def broken(:\n    pass",
        "def broken(a, b\n    pass",
        "def broken()\n    pass",
        "x = call(1, [2,",
        "x = 'open",
        "x = = 1",
        "x = {'a': 1))",
        "class Half\n    def method(self):\n        pass",
        "def inner():\n    if x ==:\n        call(1,\n    return 2",
        "<<<<<<< HEAD\nx = 1\n=======\nx = 2\n>>>>>>> other",
    ];
    keeps_neighbours("a.py", functions, &snippets);
}

#[test]
fn scripts_around_an_error_are_read() {
    let functions = ["app.get('/a', (a) => {\n  run(a);\n});", "app.get('/b', (b) => {\n  run(b, 'c');\n});"];
    let snippets = [
        "function broken( {\n  return;\n}",
        "function broken() {\n  if (x) {\n    call();\n}",
        "call('/x', () => {\n  other();",
        "call(1, [2,",
        "const x = 'open;",
        "const = ;",
        "function extra() {\n  call();\n  }\n  return;\n}",
        "class Half {\n  method( {\n  }\n}",
        "<<<<<<< HEAD\nx = 1;\n=======\nx = 2;\n>>>>>>> other",
    ];
    keeps_neighbours("a.js", functions, &snippets);
    keeps_neighbours("a.ts", functions, &snippets);
}

#[test]
fn spans_stay_inside_a_line_that_was_closed() {
    let facts = read("a.py", "def view(a):\n    b = call(f(1\n    run(a)\n").unwrap();
    let Stmt::Expr(Expr::Assign(assign)) = &facts.functions[1].body().statements[0] else { panic!() };
    assert_eq!(assign.span, Span { line: 2, column: 4, end_line: 2, end_column: 16 });
}

#[test]
fn the_rest_of_a_broken_function_is_read() {
    let python = read("a.py", "def view(a):\n    b = call(1,\n    run(a)\n").unwrap();
    assert_eq!(print(&python), "view = fn view(a) {b = @call(1); @run(a)}");
    let script = read("a.js", "function view(a) {\n  const b = call(1;\n  run(a);\n}\n").unwrap();
    assert_eq!(print(&script), "view = fn view(a) {b = @call(1); @run(a)}");
}
