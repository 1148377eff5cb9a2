"""Replays the real commits of many projects, to count those that `held_out` and `mutation` cost.

LIST is a TOML file with a `[[project]]` for each `repository` (OWNER/NAME). It gives the project's
`language`, its `last` commit, a `count` and a `test` command, which is the suite too. Commits are
chosen and replayed as in replay_commits.py, with no linter, and with `setup` if it is given.

A commit that does not land is tried in a plain clone, and is left out if it fails there. If one of
the two gates may be the cause, it is replayed with both off. A commit that adds a file of test
cases beside another changed one offers that file as held out.

FOLDER keeps the results, so a later call runs only what has none yet. Other flags go to `deepwork run`.
"""

import argparse
import shlex
import tempfile
import tomllib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any

from replay_commits import fault_outside, git, indented, mixed_commits, replay
from workbench import Project, Results, add_trial_options, clone

GATES = ("held_out", "mutation")
GATES_OFF = ["--held-out=off", "--mutation=off"]


def try_commit(project: Project, commit: str, test: str, flags: list[str]) -> dict[str, Any]:
    on = replay(project, commit, test, flags, hold_out=True)
    fault = None if on.landed else fault_outside(project, commit)
    # Holding a file out also changes what the other gates see.
    is_in_doubt = not on.landed and not fault and (on.gate in (*GATES, None) or bool(on.held_out))
    off = replay(project, commit, test, [*flags, *GATES_OFF]) if is_in_doubt else on
    verdict = "landed" if on.landed else "broken" if fault else "lost" if off.landed else "refused"
    subject = git(project.root, "log", "-1", "--format=%s", commit).decode().strip()
    return asdict(on) | {"verdict": verdict, "subject": subject, "fault": fault}


def try_project(entry: dict[str, Any], args: argparse.Namespace, flags: list[str], results: Results) -> None:
    with tempfile.TemporaryDirectory() as folder:
        project = Project(args.binary.resolve(), Path(folder).resolve())
        clone(entry["repository"], entry["last"], args.clones, project.root)
        test = project.with_warm_cache(shlex.split(entry["test"]), args.folder)
        project.commands = {"setup": shlex.split(entry.get("setup", "")), "suite": test, "lint": []}
        for commit in mixed_commits(project.root, entry["last"], entry["count"]):
            name = f"{entry['language']}/{entry['repository']}/{commit[:7]}"
            if results.wants(name):
                result = try_commit(project, commit, shlex.join(test), ["--critic=off", *flags])
                results.add(name, result, result["verdict"])


def summarize(results: Results, entries: list[dict[str, Any]]) -> None:
    print(f"\n{'':42} commits  pass outside  land with both off  with both on  held a file out")
    for prefix in (*(f"{entry['language']}/{entry['repository']}/" for entry in entries), ""):
        group = [result for name, result in results.items() if name.startswith(prefix)]
        verdicts = [result["verdict"] for result in group]
        landed, held_out = verdicts.count("landed"), sum(bool(result["held_out"]) for result in group)
        print(
            f"{prefix[:-1] or 'all':42} {len(group):7} {len(group) - verdicts.count('broken'):13}",
            f"{landed + verdicts.count('lost'):19} {landed:13} {held_out:16}",
        )
    for verdict, heading in (("lost", "Lost to the two gates:"), ("refused", "Refused by other gates:")):
        print(f"\n{heading}")
        for name, result in results.items():
            if result["verdict"] == verdict:
                print(name, result["subject"])
                print(indented(f"{result['gate']}: {result['reason'][:600]}"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_trial_options(parser, "LANGUAGE/OWNER/NAME/COMMIT")
    parser.add_argument("list", type=Path)
    args, flags = parser.parse_known_intermixed_args()
    entries = tomllib.loads(args.list.read_text())["project"]
    results = Results(args.folder / "replay.jsonl", args.only, args.again)
    with ThreadPoolExecutor(args.jobs) as pool:
        list(pool.map(lambda entry: try_project(entry, args, flags, results), entries))
    summarize(results, entries)


if __name__ == "__main__":
    main()
