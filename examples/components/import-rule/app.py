"""A verifier that keeps Python packages from importing what they must not.

    [[check]]
    file = "import-rule.wasm"
    settings.forbid = { "shop.domain" = ["shop.web", "requests"] }

It opens the changed files as any Python program would: WASI shows it the ticket's checkout.
"""

import ast
import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import wit_world
from wit_world.imports.tasks import Task

if TYPE_CHECKING:
    from contract import CheckJob, Verdict


class WitWorld(wit_world.WitWorld):
    def verify(self, task: Task) -> str:
        rules = json.loads(task.settings()).get("forbid")
        if not isinstance(rules, dict) or not all(isinstance(v, list) for v in rules.values()):
            raise TypeError('set `forbid`, as in settings.forbid = { "shop" = ["requests"] }')
        job: CheckJob = json.loads(task.input())
        changed = map(Path, job["changed"])
        # A changed path that is no file has been deleted.
        paths = [path for path in changed if path.suffix == ".py" and path.is_file()]
        reasons = [fault for path in paths for fault in faults(path, rules)]
        verdict: Verdict = {"verdict": "fail" if reasons else "pass", "reasons": reasons}
        return json.dumps(verdict)


def faults(path: Path, rules: dict[str, list[str]]) -> Iterator[str]:
    parts = path.with_suffix("").parts
    parts = parts[1:] if parts[0] == "src" else parts
    module = ".".join(parts)
    banned = [(owner, name) for owner in rules if is_within(module, owner) for name in rules[owner]]
    if not banned:
        return
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError) as error:
        yield f"{path} cannot be read as Python: {error}"
        return
    for line, names in imports(tree, parts[:-1]):
        for owner, forbidden in banned:
            if any(is_within(name, forbidden) for name in names):
                yield f"{path}:{line}: {owner} must not import {forbidden}"


def imports(tree: ast.AST, package: tuple[str, ...]) -> Iterator[tuple[int, list[str]]]:
    """The line of each import statement, and the full names that it imports."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield node.lineno, [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            start = package[: len(package) + 1 - node.level] if node.level else ()
            source = [*start, node.module] if node.module else start
            yield node.lineno, [".".join([*source, alias.name]) for alias in node.names]


def is_within(name: str, package: str) -> bool:
    return f"{name}.".startswith(f"{package}.")
