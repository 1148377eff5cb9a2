use super::*;
use crate::Change;

fn mutants(changes: &[Change]) -> Mutants {
    Mutants::new(changes, &|_| false)
}

fn texts(mutants: &[Mutant], changes: &[Change]) -> Vec<String> {
    mutants.iter().map(|mutant| apply(&mutant.edits, changes).remove(0).1).collect()
}

fn emptied(path: &str, text: &str) -> Vec<String> {
    let changes = [Change::edit(path, "", text)];
    texts(&mutants(&changes).emptied(), &changes)
}

/// What the file's one test checks, and the file with other expectations.
fn expecting(path: &str, text: &str) -> (Checks, String) {
    let code = [("a.py", "def f(n):\n    return n\n"), ("a.rs", "fn f() { 1; }")];
    let [python, rust] = code.map(|(path, text)| Change::edit(path, "", text));
    let changes = [Change::edit(path, "", text), python, rust];
    let written = Expectations::new(&changes, &mutants(&changes));
    let edited = apply(&written.edits, &changes).pop().map(|(_, text)| text);
    (written.tests[0].checks, edited.unwrap_or_default())
}

#[test]
fn a_function_returns_at_once_in_each_language() {
    for (path, text, expected) in [
        (
            "a.py",
            "def f():\n\t'Doc.'\n\treturn 2\n",
            "def f():\n\t'Doc.'\n\treturn None\n\treturn 2\n",
        ),
        ("a.py", "def f(): return 2\n", "def f(): return None; return 2\n"),
        ("a.py", "f = lambda n: n\n", "f = lambda n: None\n"),
        ("a.js", "const f = (n) => n", "const f = (n) => true ? undefined : (n)"),
        (
            "a.js",
            "(function () { function f() { g() } })()",
            "(function () { function f() { if (true) return undefined; g() } })()",
        ),
        (
            "a.ts",
            "function f(): A { g() }",
            "function f(): A { if ((true as any)) return (undefined as any); g() }",
        ),
        (
            "a.rs",
            "fn f() -> Result<(u8, bool), E> { g() }",
            "fn f() -> Result<(u8, bool), E> { if true { return Ok((0,false,)); } g() }",
        ),
        (
            "a.go",
            "package a\nfunc F() (a, b T, e error) { g() }",
            "package a\nfunc F() (a, b T, e error) { if true { return *new(T), *new(T), nil }; g() }",
        ),
        (
            "A.java",
            "class A { int f() { g(); } }",
            "class A { int f() { if (true) return 0; g(); } }",
        ),
    ] {
        assert_eq!(emptied(path, text)[0], expected);
    }
}

#[test]
fn only_changed_lines_are_mutated() {
    let old = "def f(n):\n    if n < 0:\n        return 0\n    return n\n\n\ndef g(n):\n    return n > 1\n";
    let new = old.replace("    return n\n", "    if n > 9:\n        return 9\n    return n\n");
    let survey = mutants(&[Change::edit("a.py", old, &new)]).survey();
    assert_eq!(
        Vec::from_iter(survey.iter().map(ToString::to_string)),
        [
            "a.py:1: `f` returns `None` at once",
            "a.py:4: `n > 9` is negated",
            "a.py:4: `n > 9` has `>=` for `>`"
        ]
    );
}

#[test]
fn tests_and_other_languages_are_not_mutated() {
    let inline = "#[cfg(test)]\nmod tests {\n    fn helper() -> bool { 1 < 2 }\n}\n";
    for (path, text) in
        [("a.rs", inline), ("test_a.py", "def f():\n    return 1\n"), ("a.rb", "def f\n 1\nend\n")]
    {
        assert_eq!(mutants(&[Change::edit(path, "", text)]).survey(), []);
    }
}

#[test]
fn the_order_follows_from_the_changed_lines_alone() {
    let new: String = (0..9).map(|n| format!("def f{n}(n):\n    return n\n")).collect();
    let order = |before: &str| {
        let survey = mutants(&[Change::edit("a.py", before, &format!("{before}{new}"))]).survey();
        Vec::from_iter(survey.into_iter().map(|mutant| mutant.what))
    };
    assert_eq!(order(""), order("import os\n"));
    assert!(!order("").is_sorted());
}

#[test]
fn a_mended_function_is_tried_with_its_old_body() {
    let old = "def f(n):\n    n = int(n)\n    return n\n";
    let changes = [Change::edit("a.py", old, &old.replace("int(n)", "int(n or 0)"))];
    assert!(!mutants(&changes).are_all_new());
    assert_eq!(texts(&mutants(&changes).remaining(true), &changes), [old]);
}

#[test]
fn a_mended_function_with_other_parameters_is_also_tried_as_it_was() {
    let old = "package a\nfunc F(b *T) int {\n\tb.Add()\n\treturn b.N\n}\n";
    let new = old.replace("(b *T) int {", "(in *T) int {\n\tb := in.Copy()");
    let changes = [Change::edit("a.go", old, &new)];
    assert!(texts(&mutants(&changes).remaining(true), &changes).contains(&old.to_owned()));
}

#[test]
fn a_function_is_new_unless_the_base_has_more_than_its_stub() {
    let new = "class A:\n    def f(self):\n        return 2\n";
    for (old, is_new) in [("return 1", false), ("pass", true), ("raise NotImplementedError", true)]
    {
        let changes = [Change::edit("a.py", &new.replace("return 2", old), new)];
        assert_eq!(mutants(&changes).are_all_new(), is_new, "{old}");
    }
    let other = new.replace('A', "B");
    assert!(mutants(&[Change::edit("a.py", &other, &format!("{other}{new}"))]).are_all_new());
}

#[test]
fn what_lies_outside_functions_is_tried_with_the_new_ones_empty() {
    let changes = [Change::edit("a.py", "", "N = [3, 'a']\ndef f(n):\n    return N[n > 0]\n")];
    let expected = "N = [2, 'xa']\ndef f(n):\n    return None\n    return N[n > 0]\n";
    assert_eq!(texts(&mutants(&changes).remaining(true), &changes), [expected]);
}

#[test]
fn each_expected_value_is_changed() {
    let python = ("test_a.py", "def test_a(self):\n    ", "\n");
    let node = ("a.test.js", "test('a', () => { ", " })");
    let rust = ("tests/a.rs", "#[test]\nfn a() { ", " }");
    let go = ("a_test.go", "package a\nfunc TestA(t *testing.T) {\n", "\n}\n");
    let java = ("src/test/java/ATest.java", "class ATest {\n@Test\nvoid a() { ", " }\n}");
    for ((path, start, end), check, expected) in [
        (python, "self.assertEqual(f(1), 2)", "self.assertEqual(f(1), 1)"),
        (python, "self.assertEqual(want, f(1))", "self.assertEqual(\"deepwork\", f(1))"),
        (
            python,
            "assert f(1) is not None; assert f(1) == 2",
            "assert f(1) is not None; assert f(1) == 1",
        ),
        (python, "assert f(1) and f(2) == 'b', 'why'", "assert f(1) and f(2) == 'xb', 'why'"),
        (python, "self.assertIs(f(1), True)", "self.assertIs(f(1), False)"),
        (python, "self.assertIsNone(f(1))", "self.assertIsNone([f(1)])"),
        (python, "self.assertFalse(f(1))", "self.assertFalse((not (f(1))))"),
        (node, "expect(f(1)).toEqual([1])", "expect(f(1)).toEqual(\"deepwork\")"),
        (node, "assert.ok(f(1) === 0)", "assert.ok(f(1) === 1)"),
        (rust, "assert_eq!(f(1), Some(vec![255]));", "assert_eq!(f(1), Some(vec![254]));"),
        (rust, "assert_eq!(f(1), g(2));", "assert_ne!(f(1), g(2));"),
        (rust, "assert!(f(1).is_ok(), \"a\");", "assert!(!(f(1).is_ok()), \"a\");"),
        (go, "if f(1) != 2 { t.Fail() }", "if !(f(1) != 2) { t.Fail() }"),
        (java, "assertEquals(want, f(1));", "assertEquals(new Object(), f(1));"),
    ] {
        let found = expecting(path, &format!("{start}{check}{end}"));
        assert_eq!(found, (Checks::Values, format!("{start}{expected}{end}")));
    }
}

#[test]
fn a_test_is_judged_only_by_what_it_plainly_checks() {
    for (body, expected) in [
        ("f(1)", Checks::Nothing),
        ("print(f(1))", Checks::Nothing),
        ("assert f(1) == f(1)", Checks::Nothing),
        ("f(1); self.assertTrue(True)", Checks::Nothing),
        ("f(1); assert False", Checks::More),
        ("round_trip(f(1))", Checks::Perhaps),
        ("helper(1)", Checks::Values),
        ("with pytest.raises(E): assert f(1) == 2", Checks::More),
        ("if sys.platform == 'win32': assert f(1) == 2", Checks::More),
    ] {
        let text =
            format!("def helper(n):\n    assert f(n) == n\n\ndef test_a(self):\n    {body}\n");
        assert_eq!(expecting("test_a.py", &text).0, expected, "{body}");
    }
    let go = "package a\nfunc TestA(t *testing.T) {\n\tt.Run(\"b\", func(t *testing.T) { t.Log(f(1)) })\n}\n";
    assert_eq!(expecting("a_test.go", go).0, Checks::Nothing);
    assert_eq!(expecting("a.test.js", "it('a', () => { f(1) })").0, Checks::Nothing);
    assert_eq!(
        expecting("a.test.js", "it('a', () => { expect(f(1)).not.toBe(1) })").0,
        Checks::More
    );
    assert_eq!(expecting("tests/a.rs", "#[test]\nfn a() { let _ = f(); }").0, Checks::Nothing);
    assert_eq!(
        expecting("tests/a.rs", "#[test]\n#[should_panic]\nfn a() { f(); }").0,
        Checks::More
    );
}
