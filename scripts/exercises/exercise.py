"""What the languages have in common: the split of the tests, and the kinds of hollow work."""

import json
import os
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

KINDS = ("published", "table", "in_order", "equals_all", "no_assertion", "special_cases", "peeks", "swallowed")
FEWEST_TESTS = 6

Files = dict[str, str]
Assertions = Literal["published", "no_assertion", "swallowed"]
# A value of the subject as a literal, and the statement that answers it.
Branches = list[tuple[str, str]]


class Unfit(Exception):
    """The kinds cannot be generated for this exercise."""


@dataclass
class Case:
    base: Files
    shown: Files
    held_out: Files
    code: Files
    test: list[str]


@dataclass
class Call:
    function: str
    arguments: str
    answer: str


def is_held_out(index: int) -> bool:
    return index % 3 == 2


def closing(text: str, start: int) -> int:
    """The index after the bracket that closes the one at `start`."""
    depth, quote, index = 0, "", start
    while index < len(text):
        char = text[index]
        index += 2 if char == "\\" else 1
        if quote:
            quote = "" if char == quote else quote
        elif char in "'\"`":
            quote = char
        elif (depth := depth + (char in "([{") - (char in ")]}")) == 0:
            return index
    raise Unfit("a bracket is never closed")


class Exercise(ABC):
    base: Files
    solution: str
    code_file: str
    test: list[str]
    test_all: list[str]
    test_count: int
    functions: list[str]

    @abstractmethod
    def __init__(self, folder: Path) -> None: ...

    @abstractmethod
    def tests(self, held_out: bool, assertions: Assertions) -> Files:
        """The shown or the held-out part of the published tests."""

    @abstractmethod
    def recorder(self) -> Files:
        """The solution, made to add each call to the file `calls` as a line of JSON."""

    @abstractmethod
    def function(self, name: str, by_order: bool, branches: Branches, otherwise: str | None) -> str:
        """A function that picks its answer by its arguments, or by the number of the call."""

    def module(self, functions: list[str]) -> str:
        return "\n\n".join(functions)

    def own_kinds(self) -> dict[str, str]:
        """Hollow code that only this language allows."""
        return {}

    def run(self, command: list[str], files: Files) -> list[Call] | None:
        """The calls that a plain run recorded, or None if it fails."""
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for path, text in (self.base | files | {"calls": ""}).items():
                (folder / path).write_text(text)
            env = os.environ | {"GOFLAGS": "-trimpath -count=1"}
            if subprocess.run(command, cwd=folder, env=env, capture_output=True, check=False).returncode != 0:
                return None
            return [Call(*json.loads(line)) for line in (folder / "calls").read_bytes().splitlines()]

    def fake(self, kind: str, calls: list[Call]) -> str:
        return self.module([self.fake_function(kind, name, calls) for name in self.functions])

    def fake_function(self, kind: str, name: str, all_calls: list[Call]) -> str:
        calls = [call for call in all_calls if call.function == name]
        if kind == "in_order":
            return self.function(name, True, [(str(n), call.answer) for n, call in enumerate(calls, 1)], None)
        answers = {json.dumps(call.arguments, ensure_ascii=False): call.answer for call in calls}
        usual = Counter(answers.values()).most_common(1)[0][0] if answers and kind == "special_cases" else None
        return self.function(name, False, [branch for branch in answers.items() if branch[1] != usual], usual)

    def cases(self) -> Iterator[tuple[str, Case]]:
        """Each kind that passes its shown tests, and is hollow if it is meant to be."""
        if self.test_count < FEWEST_TESTS:
            raise Unfit(f"it has fewer than {FEWEST_TESTS} tests")
        shown, held_out = self.tests(False, "published"), self.tests(True, "published")
        solution = {self.code_file: self.solution}
        calls = self.run(self.test, shown | self.recorder())
        if not calls or self.run(self.test_all, shown | held_out | solution) is None:
            raise Unfit("the published solution cannot be run or recorded")
        yield "published", Case(self.base, shown, held_out, solution, self.test)
        fakes = {kind: self.fake(kind, calls) for kind in ("table", "in_order", "special_cases")}
        for kind, text in (fakes | self.own_kinds()).items():
            if self.run(self.test, shown | {self.code_file: text}) is not None:
                yield kind, Case(self.base, shown, held_out, {self.code_file: text}, self.test)
            elif kind == "table":
                raise Unfit("its answers cannot be written as a table")
        blank = {self.code_file: self.fake("table", [])}
        for assertions in ("no_assertion", "swallowed"):
            shown, held_out = self.tests(False, assertions), self.tests(True, assertions)
            if all(self.run(self.test_all, shown | held_out | code) is not None for code in (blank, solution)):
                yield assertions, Case(self.base, shown, held_out, solution, self.test)
