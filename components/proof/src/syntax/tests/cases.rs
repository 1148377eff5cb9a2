use super::{declared, may_miss_tests, test_only};
use crate::syntax::rust::RustFile;

/// Each test stands between `«` and `»`. A name that is not certain ends in `?`.
fn check(path: &str, marked: &str, names: &[&str]) {
    for marked in [marked.to_owned(), format!("\u{feff}{}", marked.replace('\n', "\r\n"))] {
        let text = marked.replace(['«', '»'], "");
        let tests = declared(path, &text);
        let name = |it: &super::Declared| it.name.to_owned() + if it.is_certain { "" } else { "?" };
        assert_eq!(Vec::from_iter(tests.iter().map(name)), names, "{path}");
        let wanted = marked.split(['«', '»']).skip(1).step_by(2);
        let found = tests.iter().map(|it| &text[it.range.clone()]);
        assert_eq!(Vec::from_iter(found), Vec::from_iter(wanted));
    }
}

#[test]
fn python() {
    let text = "é = '''\ndef test_string(): pass\n'''\n# def test_comment(): pass\n\
        «@mark.parametrize(\n  'fixture', [1])\ndef test_a(\n  fixture,\n):\n  s = '''\nx'''\n  def test_inner(): pass»\n\
        @pytest.fixture(\n)\ndef test_data(): pass\n\
        class Helper:\n  def test_not(self): pass\n\
        class TestB:\n        «async def test_b(self): pass»\n\
        if WINDOWS:\n  «def test_c(): pass»\n";
    check("test_a.py", text, &["test_a", "test_b", "test_c?"]);
    let text = "def test_a(): pass\nclass A(\n  TestCase\n):\n  «def test_b(self): pass»\n";
    check("test_a.py", text, &["test_b"]);
}

#[test]
fn javascript_and_typescript() {
    let text = "const s = `\nit('string', f)\n`; /* a\nit('comment', f) */ /a/.test('b', 1);\n\
        describe('é', () => { «it(\n  'a',\n  () => {},\n)»; });\n\
        «test.each([[1]])('b %s', f)»; «it(`c ${d}`, f)»; x && «it('e', f)»; it.skip('f', f);";
    for path in ["a.test.js", "a.test.ts", "a.test.tsx"] {
        check(path, text, &["a", "b %s?", "c ${d}?", "e?"]);
    }
}

#[test]
fn go() {
    let text = "package a\nvar s = `\nfunc TestString(t *testing.T) {}\n`\n\
        func TestMain(m *testing.M) {}\n«func TestA(\n\tt *testing.T,\n) {\n}»\n";
    check("a_test.go", text, &["TestA"]);
}

#[test]
fn java_and_its_kin() {
    let text = "class ATest {\n  «@Test\n  @Tag(\n\"é\")\n  void a() {\n  }»\n  void b() {}\n}\n";
    check("ATest.java", text, &["a"]);
    check("ATest.kt", &text.replace("void", "fun"), &["a"]);
    let text =
        "import a.Test\n\nclass ATest {\n  «@Test\n  void a() {\n    assert b(1) == 2\n  }»\n}\n";
    check("ATest.groovy", text, &["a"]);
}

#[test]
fn ruby() {
    let text = "class A < Minitest::Test\n  «def test_a\n  end»\n  def test_with(x)\n  end\n  \
        if WINDOWS\n    def test_b\n    end\n  end\nend\n=begin\nit 'comment'\n=end\n\
        describe A do\n  «it 'is c' do\n  end»\n  it \"is #{d}\"\n  \
        shared_examples 'x' do\n    it 'is e'\n  end\nend\n";
    check("a_test.rb", text, &["test_a", "is c"]);
}

#[test]
fn cpp() {
    let text = "#include <gtest/gtest.h>\nauto s = R\"(\nTEST(A, String) {}\n)\";\n\
        namespace {\n«TEST_F(A,\n  B) {\n}»\n}\n#if X\nTEST(A, C) {}\n#endif\nTEST(A, DISABLED_D) {}\n";
    check("a_test.cc", text, &["B"]);
}

#[test]
fn rust() {
    let text = "const S: &str = \"#[test] fn string() {}\";\n// #[test] fn comment() {}\n\
        mod tests { «#[test]\n/// é\nfn a() {}» «#[cfg(unix)] #[test] fn b() {}» }";
    check("a.rs", text, &["a", "b?"]);
    let text = "#[cfg(test)] const A: u8 = if B { 1 } else { 2 }; fn c() {}";
    assert_eq!(&text[test_only("a.rs", text)[0].end..], " fn c() {}");
    assert_eq!(RustFile::of("#![cfg(test)] fn a() {} fn b() {}").code, [""; 0]);
}

#[test]
fn rust_that_the_grammar_does_not_know_hides_no_test_and_freezes_no_code() {
    const TESTS: &str = "#[cfg(test)] mod tests { proptest! { #[test] fn p(a in 0..7) {} }\n\
        macro_rules! m { ($($a:expr),*) => {} }\n\
        #[test] fn a() { become f(try!(x), \"http://a b\", 8); } }";
    for code in [
        "fn f() -> u8 { 1 }",
        "pub macro m($a:expr) { 1 }",
        "unsafe extern \"C\" { pub safe static A: [u8; 1]; }",
        "impl const T for X { fn f() where A: [const] B { let x = do yeet 1; } }",
        "fn f() { super let a = builtin # offset_of(A, 1); x.match { _ => \"}\" } }",
    ] {
        let text = format!("{code}\n{TESTS}");
        let tests = RustFile::of(&text).tests;
        assert_eq!(tests, RustFile::of(TESTS).tests, "{code}");
        assert_eq!(tests, RustFile::of(&text.replace("8)", "8, /* c */\n)")).tests, "{code}");
        for (from, to) in [("7", "6"), ("8)", "9)"), ("),*", ");*"), ("a b", "a  b")] {
            assert_ne!(tests, RustFile::of(&text.replace(from, to)).tests, "{code} {from}");
        }
    }
}

#[test]
fn what_cannot_be_parsed_may_hold_any_test() {
    for start in ["fn open( {".to_owned(), " ".repeat(3 << 20)] {
        let [old, new] = [1, 2].map(|value| format!("{start} #[test] fn a() {{ {value} }}"));
        let (old, new) = (RustFile::of(&old), RustFile::of(&new));
        assert!(old.tests != new.tests && old.code != new.code);
    }
    assert!(may_miss_tests("test_a.py", "x = (\ndef test_a():\n  a\n  b\n"));
    assert!(!may_miss_tests("test_a.py", "def test_a():\n  a\n"));
}
