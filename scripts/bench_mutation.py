"""Times the mutation gate on a real commit, beside another tool on the same change.

Each CHANGE is rust=CLONE@COMMIT or python=CLONE@COMMIT: a commit that changes tests and code, in a
project that `cargo test` or pytest runs with no set-up. `cargo mutants` or `mutmut` must be on PATH.

rust:   `cargo mutants --in-diff`, in place and after a build, so that it starts warm as the gate does.
python: `mutmut run` on the functions that the commit changed. It cannot choose single lines.
"""

import argparse
import ast
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from replay_commits import git, replay, split
from workbench import Project, clone, show


def time_gate(project: Project, commit: str, test: str) -> tuple[float, float]:
    """The gate's seconds in all, and to its verdict."""
    project.commands = {"setup": [], "suite": test, "lint": []}
    result = replay(project, commit, test, [])
    summary = result.summaries.get("mutation", "")
    log = subprocess.run(
        [project.binary, "log", "KAN-2", "--json"], cwd=project.root, env=project.env, capture_output=True, text=True
    )
    times = re.search(r"took ([\d.]+) s, and ([\d.]+) s to its verdict", log.stdout)
    if not times:
        sys.exit(f"the mutation gate gave no time:\n{result.report or result.reason}")
    print(f"the gate: {summary}")
    return float(times[1]), float(times[2])


def time_cargo_mutants(project: Project, commit: str) -> tuple[float, int]:
    diff = project.kit / "change.diff"
    diff.write_bytes(git(project.root, "diff", f"{commit}^", commit))
    project.call("cargo", "test", "--no-run")
    # Its status is 2 if a mutant survives, and 3 if one hangs.
    seconds = project.timed("cargo", "mutants", "--in-place", f"--in-diff={diff}", statuses=(0, 2, 3))
    return seconds, len(json.loads((project.root / "mutants.out/mutants.json").read_text()))


def changed_functions(root: Path, commit: str, path: str) -> Iterator[str]:
    """Patterns for the names that mutmut gives to the mutants of these functions."""
    diff = git(root, "diff", "--unified=0", f"{commit}^", commit, "--", path).decode()
    hunks = re.findall(r"(?m)^@@ \S+ \+(\d+)(?:,(\d+))?", diff)
    lines = {int(start) + offset for start, count in hunks for offset in range(int(count or 1))}
    module = path.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    for top in ast.parse((root / path).read_text()).body:
        prefix, nodes = (f"xǁ{top.name}ǁ", top.body) if isinstance(top, ast.ClassDef) else ("x_", [top])
        for node in nodes:
            if isinstance(node, ast.FunctionDef) and any(node.lineno <= n <= (node.end_lineno or 0) for n in lines):
                yield f"{module}.{prefix}{node.name}__mutmut_*"


def time_mutmut(project: Project, commit: str) -> tuple[float, int]:
    paths = [path for path, text in split(project.root, commit)[1].items() if text and path.endswith(".py")]
    patterns = [pattern for path in paths for pattern in changed_functions(project.root, commit, path)]
    settings = {"source_paths": sorted({Path(path).parts[0] for path in paths}), "only_mutate": paths}
    with (project.root / "pyproject.toml").open("a") as config:
        config.write("\n[tool.mutmut]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items()))
    seconds = project.timed("mutmut", "run", "--max-children=1", *patterns)
    records = [json.loads(file.read_text()) for file in (project.root / "mutants").rglob("*.py.meta")]
    return seconds, sum(status is not None for record in records for status in record["exit_code_by_key"].values())


PEERS = {
    "rust": ("cargo test", "cargo mutants", time_cargo_mutants),
    "python": ("python -m pytest -o pythonpath=src", "mutmut", time_mutmut),
}


def measure(project: Project, change: str) -> None:
    language, source = change.split("=", 1)
    folder, commit = source.rsplit("@", 1)
    test, peer, time_peer = PEERS[language]
    theirs = project.beside("peer")
    for side in (project, theirs):
        clone(folder, commit, Path(), side.root)
    their_seconds, mutants = time_peer(theirs, commit)
    print(f"{peer}: {mutants} mutants in {their_seconds:.1f} s", flush=True)
    whole, verdict = time_gate(project, commit, test)
    # The report rounds to a tenth of a second.
    show(f"the verdict on a {language} change", max(verdict, 0.05), peer, their_seconds)
    show("the whole gate", max(whole, 0.05), peer, their_seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("change", nargs="+")
    args = parser.parse_args()
    for change in args.change:
        with tempfile.TemporaryDirectory() as folder:
            measure(Project(args.binary.resolve(), Path(folder).resolve()), change)


if __name__ == "__main__":
    main()
