"""Finds what a test file imports and Python cannot find. Nothing is imported to learn it.

A wrong answer stops an honest ticket, so an import counts only if it is sure to be reached.
"""

from __future__ import annotations

import ast
import importlib.machinery
import importlib.util
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Code with these may supply a module itself.
ARRANGES = re.compile(r"sys\.path|syspath|sys\.modules|sys\.meta_path|addsitedir")
# Code after these may never run.
LEAVES = re.compile(r"skip|xfail|pytestmark|\breturn\b", re.IGNORECASE)
# Any other decorator may keep a test from running.
PLAIN_DECORATOR = re.compile(r"[\w.]*\b(parametrize|asyncio|patch|classmethod)\b")
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def imports(body: list[ast.stmt], test: str = "") -> Iterator[tuple[str, str]]:
    """Each import, after the name of the test that holds it. Any other block may be a guard."""
    for node in body:
        if isinstance(node, ast.Import):
            yield from ((test, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            if node.module and not node.level:
                yield test, node.module
        elif not isinstance(node, DEFINITIONS):
            is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
            if not is_docstring and LEAVES.search(ast.unparse(node)):
                return
        elif not test and all(PLAIN_DECORATOR.match(ast.unparse(it)) for it in node.decorator_list):
            if isinstance(node, ast.ClassDef):
                yield from imports(node.body)
            elif node.name.startswith(("test", "setUp", "setup")):
                yield from imports(node.body, node.name)


def is_found(name: str, file: Path) -> bool:
    beside = [str(file.parent)]
    return name in sys.modules or bool(
        importlib.util.find_spec(name) or importlib.machinery.PathFinder.find_spec(name, beside)
    )


def missing(path: str, top: str, failed: set[str]) -> Iterator[tuple[str, str]]:
    """Each package, after its place. `failed` are the file's failed tests, with "" if it did not load."""
    file = Path(path)
    try:
        text = importlib.util.decode_source(file.read_bytes())
        found = list(imports(ast.parse(text).body))
        helpers = [folder / "conftest.py" for folder in file.parents if f"{folder}/".startswith(top)]
        code = text + "".join(helper.read_text("utf-8", "replace") for helper in helpers if helper.is_file())
    # Python 3.8 has no `ast.unparse`.
    except (AttributeError, OSError, RecursionError, SyntaxError, ValueError):
        return
    for test, module in found:
        name = module.partition(".")[0]
        is_reached = "" in failed or test in failed or not test.startswith("test")
        # As in `patch.dict(modules, {"name": stub})`, or in `name.py` for a test that writes one.
        is_quoted = re.search(rf"""["'/]{name}["'./]""", code)
        if is_reached and not is_quoted and not ARRANGES.search(code if test else text) and not is_found(name, file):
            # With the test's name, an old test's fault is not blamed on the ticket that changes its file.
            yield f"{path}::{test}" if test else path, name
