"""JavaScript exercises. Their tests are ported from Jest to node:test, which starts far sooner."""

import itertools
import re
from pathlib import Path

from .exercise import Assertions, Branches, Exercise, Files, Unfit, closing, is_held_out

IMPORTS = "import assert from 'node:assert/strict';\nimport { describe, test } from 'node:test';"
# Prettier has laid the tests out, so a block ends at the indent where it began.
TEST = re.compile(r"^( +)x?(?:test|it)(\.skip)?\((.*?^\1\}?\);\n)", re.MULTILINE | re.DOTALL)
EMPTY_GROUP = re.compile(r"^ *describe\(.*\{\n(?:\s*//.*\n)*\s*\}\);\n", re.MULTILINE)
MATCHERS = {"toEqual": "deepEqual", "toStrictEqual": "deepEqual", "toBe": "equal", "toThrow": "throws"}

RECORDER = """
import { appendFileSync } from 'node:fs';
import * as published from './published.js';

const recorded = (name) => (...args) => {
  const key = JSON.stringify(args);
  const note = (answer) => appendFileSync('calls', JSON.stringify([name, key, answer]) + '\\n');
  try {
    const result = published[name](...args);
    note(`return ${JSON.stringify(result)};`);
    return result;
  } catch (error) {
    note(`throw new Error(${JSON.stringify(error.message)});`);
    throw error;
  }
};
"""


def assertion(actual: str, matcher: str, expected: str, assertions: Assertions) -> str:
    throws = matcher == "toThrow"
    if assertions == "no_assertion":
        return f"try {{ ({actual})(); }} catch {{}}" if throws else f"{actual};"
    if throws and expected[:1] in ("'", '"'):
        expected = f"{{ message: {expected} }}"
    check = f"assert.{MATCHERS[matcher]}({', '.join(filter(None, (actual, expected)))});"
    return f"try {{ {check} }} catch {{}}" if assertions == "swallowed" else check


def ported(text: str, assertions: Assertions) -> str:
    while found := re.search(r"\bexpect\(", text):
        middle = closing(text, found.end() - 1)
        matcher = re.match(r"\.(\w+)\(", text[middle:])
        if not matcher or matcher[1] not in MATCHERS:
            raise Unfit("it uses a matcher that node:assert lacks")
        end = closing(text, middle + matcher.end() - 1)
        parts = text[found.end() : middle - 1], text[middle + matcher.end() : end - 1]
        actual, expected = (part.strip().removesuffix(",") for part in parts)
        check = assertion(actual, matcher[1], expected, assertions)
        text = text[: found.start()] + check + text[end:].removeprefix(";")
    return text


class JavaScript(Exercise):
    def __init__(self, folder: Path) -> None:
        self.name = folder.name
        self.base, self.code_file = {"package.json": '{ "type": "module" }\n'}, f"{self.name}.js"
        self.solution = (folder / ".meta/proof.ci.js").read_text()
        source = (folder / f"{self.name}.spec.js").read_text().replace("xdescribe(", "describe(")
        source = re.sub(r"import \{[^}]*\} from '@jest/globals';", IMPORTS, source)
        source = source.replace(f"'./{self.name}'", f"'./{self.code_file}'")
        self.source = TEST.sub(lambda test: "" if test[2] else f"{test[1]}test({test[3]}", source)
        self.test = ["node", "--test", f"{self.name}.test.js"]
        self.test_all = [*self.test, f"{self.name}-more.test.js"]
        self.test_count = len(TEST.findall(self.source))
        imported = re.search(r"import \{([^}]*)\} from '\./", source)
        self.functions = re.findall(r"\w+", imported[1]) if imported else []
        if not self.functions or any(name[0].isupper() for name in self.functions):
            raise Unfit("its tests use more than functions")

    def tests(self, held_out: bool, assertions: Assertions) -> Files:
        index = itertools.count()
        text = TEST.sub(lambda test: test[0] if is_held_out(next(index)) == held_out else "", self.source)
        while EMPTY_GROUP.search(text):
            text = EMPTY_GROUP.sub("", text)
        return {f"{self.name}{'-more' * held_out}.test.js": ported(text, assertions)}

    def recorder(self) -> Files:
        wrappers = "".join(f"export const {name} = recorded('{name}');\n" for name in self.functions)
        return {"published.js": self.solution, self.code_file: RECORDER + wrappers}

    def function(self, name: str, by_order: bool, branches: Branches, otherwise: str | None) -> str:
        counter, key = (f"let {name}Calls = 0;\n", f"++{name}Calls") if by_order else ("", "JSON.stringify(args)")
        body = "".join(f"  if (key === {value}) {answer}\n" for value, answer in branches)
        head = f"{counter}export function {name}(...args) {{\n  const key = {key};\n"
        return f"{head}{body}  {otherwise or 'return null;'}\n}}\n"
