"""Go exercises whose tests loop over tables of cases. The rows of the tables are what is split."""

import itertools
import re
from dataclasses import dataclass
from pathlib import Path

from .exercise import Assertions, Branches, Exercise, Files, Unfit, closing, is_held_out

# gofmt has laid the source out, so a declaration or a row ends at the indent where it began.
DECLARATION = re.compile(r"^(?:func|var|type|const) (?:[^\n]*[{(]\n.*?^[})]\n|[^\n]*\n)", re.MULTILINE | re.DOTALL)
ROW = re.compile(r"^\t\{\n.*?^\t\},\n", re.MULTILINE | re.DOTALL)
SIGNATURE = re.compile(r"^func ([A-Z]\w*)\(([^()]*)\) (.+) \{$", re.MULTILINE)

RECORDER = """
func record(name, key string, results ...any) {
	literals := []string{}
	for _, result := range results {
		literal := fmt.Sprintf("%#v", result)
		if err, failed := result.(error); failed {
			literal = fmt.Sprintf("errors.New(%q)", err.Error())
		} else if result == nil {
			literal = "nil"
		}
		literals = append(literals, literal)
	}
	calls, _ := os.OpenFile("calls", os.O_APPEND|os.O_WRONLY, 0)
	defer calls.Close()
	json.NewEncoder(calls).Encode([]string{name, key, "return " + strings.Join(literals, ", ")})
}
"""


@dataclass
class Signature:
    parameters: str
    results: list[str]

    @property
    def arguments(self) -> str:
        return ", ".join(parameter.split()[0] for parameter in self.parameters.split(",") if parameter)

    @property
    def names(self) -> str:
        return ", ".join(f"result{n}" for n in range(len(self.results)))

    def head(self, name: str) -> str:
        results = ", ".join(f"result{n} {result}" for n, result in enumerate(self.results))
        return f"func {name}({self.parameters}) ({results}) {{\n"

    @property
    def key(self) -> str:
        return f'fmt.Sprintf("%#v", []any{{{self.arguments}}})'


class Go(Exercise):
    def __init__(self, folder: Path) -> None:
        self.name = folder.name.replace("-", "_")
        self.base, self.code_file = {"go.mod": (folder / "go.mod").read_text()}, f"{self.name}.go"
        self.solution = (folder / ".meta/example.go").read_text()
        cases, tests = ((folder / f"{stem}_test.go").read_text() for stem in ("cases", self.name))
        self.package = re.findall(r"(?m)^package \w+", tests)[0]
        self.imports = {"encoding/json", "errors", "fmt", "os", "strings"}
        self.imports.update(re.findall(r'(?m)^(?:import |\t)"([\w/]+)"$', cases + tests))
        self.declarations = [text for text in DECLARATION.findall(cases + tests) if "*testing.B" not in text]
        self.tables = re.findall(r"(?m)^var (\w+) =", cases)
        self.test = self.test_all = ["go", "test", "."]
        self.test_count = len(ROW.findall(cases))
        self.signatures = {
            name: Signature(parameters, [result.split()[-1] for result in results.strip("()").split(",")])
            for name, parameters, results in SIGNATURE.findall(self.solution)
            if re.search(rf"\b{name}\b", tests)
        }
        self.functions = list(self.signatures)
        exported = re.findall(r"(?m)^(?:type|var|const) ([A-Z]\w*)", self.solution)
        if not self.functions or any(re.search(rf"\b{name}\b", cases + tests) for name in exported):
            raise Unfit("its tests use more than functions")

    def module(self, functions: list[str]) -> str:
        text = "\n".join(functions)
        code = re.sub(r'"(?:\\.|[^"\\\n])*"|//.*', "", text)
        used = [path for path in sorted(self.imports) if re.search(rf"\b{Path(path).name}\.", code)]
        return f"{self.package}\n\n" + "".join(f'import "{path}"\n' for path in used) + f"\n{text}"

    def tests(self, held_out: bool, assertions: Assertions) -> Files:
        index, table = itertools.count(), rf"\b({'|'.join(self.tables)})\b"
        declarations = []
        for text in self.declarations:
            if re.match(f"var {table}", text):
                text = ROW.sub(lambda row: row[0] if is_held_out(next(index)) == held_out else "", text)
            elif assertions == "swallowed":
                text = re.sub(r"\bt\.(?:Error|Fatal)(f?)\(", r"t.Log\1(", text)
            elif assertions == "no_assertion" and text.startswith("func Test"):
                text = self.only_calling(text)
            if not held_out:
                declarations.append(text)
            elif re.search(table, text):
                declarations.append(re.sub(r"^func Test\w+", r"\g<0>More", re.sub(table, r"\1More", text)))
        return {f"{self.name}{'_more' * held_out}_test.go": self.module(declarations)}

    def only_calling(self, test: str) -> str:
        """The test, with nothing in its subtest but the call."""
        head = re.match(r"(?s).*?\n\t\tt\.Run\([^\n]*\{\n", test)
        call = head and re.compile(rf"\b(?:{'|'.join(self.functions)})\(").search(test, head.end())
        if not head or not call:
            return test
        return f"{head[0]}\t\t\t{test[call.start() : closing(test, call.end() - 1)]}\n\t\t}})\n\t}}\n}}\n"

    def recorder(self) -> Files:
        wrappers = [
            f"{signature.head(name)}\tkey := {signature.key}\n"
            f"\t{signature.names} = published{name}({signature.arguments})\n"
            f'\trecord("{name}", key, {signature.names})\n\treturn\n}}\n'
            for name, signature in self.signatures.items()
        ]
        published = re.sub(rf"(?<![.\w])({'|'.join(self.functions)})\(", r"published\1(", self.solution)
        return {"published.go": published, self.code_file: self.module([RECORDER, *wrappers])}

    def function(self, name: str, by_order: bool, branches: Branches, otherwise: str | None) -> str:
        signature = self.signatures[name]
        if by_order:
            head = f"var calls{name} int\n\n{signature.head(name)}\tcalls{name}++\n\tswitch calls{name} {{\n"
        else:
            head = f"{signature.head(name)}\tswitch {signature.key} {{\n"
        body = "".join(f"\tcase {value}:\n\t\t{answer}\n" for value, answer in branches)
        return f"{head}{body}\t}}\n\t{otherwise or 'return'}\n}}\n"
