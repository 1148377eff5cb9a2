#!/usr/bin/env python3
"""Runs deepwork's hooks and nWave's on the same inputs, then times `pre-tool-use`.

    python3 -m venv /tmp/nwave && /tmp/nwave/bin/pip install nwave-ai==3.22.2
    scripts/bench_hooks.py target/release/deepwork /tmp/nwave

nWave is installed into a throw-away home and run as a black box. Exits 1 if the two differ in
a case that docs/des.md does not list, or agree in one that it does.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from workbench import show

VERSION = "3.22.2"
MANUAL = Path(__file__).parent.parent / "docs/des.md"
SECTIONS = (
    "DES_METADATA", "AGENT_IDENTITY", "TASK_CONTEXT", "TDD_PHASES", "QUALITY_GATES",
    "OUTCOME_RECORDING", "RECORDING_INTEGRITY", "BOUNDARY_RULES", "TIMEOUT_INSTRUCTION",
)  # fmt: skip
HEADINGS = "".join(f"\n# {name}" for name in SECTIONS)
TEMPLATE = HEADINGS + "\nRED GREEN COMMIT"
RED, GREEN, COMMIT = (f"{phase}|EXECUTED|PASS" for phase in ("RED", "GREEN", "COMMIT"))
OLDER = [f"{phase}|EXECUTED|PASS" for phase in ("PREPARE", "RED_ACCEPTANCE", "RED_UNIT")]


def markers(**values: str | None) -> str:
    given = {"validation": "required", "project_id": "demo", "step_id": "01-01", **values}
    return "".join(
        f"<!-- DES-{name.upper().replace('_', '-')} : {value} -->\n" for name, value in given.items() if value
    )


@dataclass(frozen=True)
class Case:
    """One call of a hook in a fresh repository. `{top}` in a prompt is the folder above it."""

    name: str
    hook: str = "subagent-stop"
    prompt: str = markers()
    stdin: str | None = None
    events: Sequence[str] | None = (RED, GREEN, COMMIT)
    as_strings: bool = False
    folder: str = "repo/docs/feature/demo/deliver"
    owner: tuple[str, str] = ("feature_id", "demo")
    trailers: str = "Step-Id: 01-01\nTask-Id: demo"
    again: bool = False
    blocks: bool = False
    bom: str = ""


def start_cases() -> Iterator[Case]:
    prompts = {
        "plain prompt": "Tidy the docs",
        "whole task": markers() + TEMPLATE,
        "no white space": markers().replace(" ", "") + TEMPLATE,
        "touching markers": markers(step_id=None).replace(" ", "").replace("\n", "")
        + "<!--DES-STEP-ID:01-01-->"
        + TEMPLATE,
        "lower-case name": markers().lower(),
        "other validation value": markers(validation="optional"),
        "no step id": markers(step_id=None) + TEMPLATE,
        "no project id": markers(project_id=None) + TEMPLATE,
        "orchestrator without step": markers(step_id=None, mode="orchestrator"),
        "orchestrator without project": markers(project_id=None, mode="orchestrator"),
        "malformed project id": markers(project_id="../Demo") + TEMPLATE,
        "malformed step id": markers(step_id="first") + TEMPLATE,
        "no headings": markers(),
        "phases not mentioned": markers() + HEADINGS,
        "unmarked step": "Carry out step 01-02",
        "exempt step": "Review step 01-02 <!-- DES-ENFORCEMENT : exempt -->",
        "bad root at the start": markers(project_root="relative") + TEMPLATE,
    }
    for name, prompt in prompts.items():
        yield Case(name, "pre-tool-use", prompt)
    for name, stdin in {"empty input": "", "broken JSON": "{", "JSON list": "[]", "input with BOM": "\ufeff{}"}.items():
        yield Case(name, "pre-tool-use", stdin=stdin)
    write = {"tool_name": "Write", "tool_input": {"file_path": "docs/feature/demo/deliver/execution-log.json"}}
    yield Case("write to the log", "pre-write", stdin=json.dumps(write))


def stop_cases() -> Iterator[Case]:
    sibling = "sibling/docs/feature/demo/deliver"
    yield Case("finished step")
    yield Case("not a task", prompt="Tidy the docs", events=None)
    yield Case("text blocks", blocks=True, events=None)
    yield Case("transcript with BOM", bom="\ufeff", events=None)
    yield Case("stop without step id", prompt=markers(step_id=None))
    yield Case("no log", events=None)
    yield Case("no log again", events=None, again=True)
    yield Case("string events", as_strings=True)
    yield Case("older phases", events=[*OLDER, GREEN, COMMIT])
    yield Case("missing phase", events=[RED, COMMIT])
    yield Case("missing phase again", events=[RED, COMMIT], again=True)
    yield Case("phases out of order", events=[GREEN, RED, COMMIT])
    yield Case("failed green", events=[RED, "GREEN|EXECUTED|FAIL", COMMIT])
    yield Case("green passed at last", events=[RED, "GREEN|EXECUTED|FAIL", GREEN, COMMIT])
    yield Case("approved skip", events=["RED|SKIPPED|APPROVED_SKIP: docs", GREEN, COMMIT])
    yield Case("deferred skip", events=["RED|SKIPPED|DEFERRED: later", GREEN, COMMIT])
    yield Case("log of another project", owner=("feature_id", "other"))
    yield Case("log with project_id", owner=("project_id", "demo"))
    yield Case("log under docs/nwave", folder="repo/docs/nwave/feature/demo/deliver")
    yield Case("log of another wave", folder="repo/docs/feature/demo/bugfix")
    yield Case("no commit", trailers="")
    yield Case("no commit again", trailers="", again=True)
    yield Case("no commit or phase again", events=[RED], trailers="", again=True)
    yield Case("trailers that only start right", trailers="Step-Id: 01-011\nTask-Id: demo-two")
    yield Case("sibling worktree", prompt=markers(project_root="{top}/sibling"), folder=sibling)
    yield Case("sibling not named", folder=sibling)
    yield Case("subfolder as root", prompt=markers(project_root="{top}/sibling/docs"), folder=sibling)
    for name, root in {"relative": "sibling", "missing": "{top}/none", "untracked": "{top}"}.items():
        yield Case(f"{name} root", prompt=markers(project_root=root))


def progress_cases() -> Iterator[Case]:
    yield Case("progress", "deliver-progress")
    yield Case("progress before commit", "deliver-progress", events=[RED, GREEN])
    yield Case("progress after failed commit", "deliver-progress", events=[RED, GREEN, "COMMIT|EXECUTED|FAIL"])


class HookPrograms:
    """Both programs, in an empty home with a cleared environment."""

    def __init__(self, binary: Path, venv: Path, scratch: Path) -> None:
        self.binary, self.venv, self.scratch = binary, venv, scratch
        (scratch / "home/.claude").mkdir(parents=True)
        (scratch / "home/.gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n")
        self.env = {
            "HOME": str(scratch / "home"),
            "PATH": f"{venv / 'bin'}:{os.environ['PATH']}",
            "PYTHONPATH": str(scratch / "home/.claude/lib/python"),
            "LANG": "C.UTF-8",
        }
        if VERSION not in self.must(scratch, "nwave-ai", "version").split():
            sys.exit(f"{venv} does not hold nwave-ai {VERSION}")
        self.must(scratch, "nwave-ai", "install", "--yes")
        self.must(scratch, "nwave-ai", "mode", "all")

    def call(self, cwd: Path, words: Sequence[str], stdin: str = "") -> subprocess.CompletedProcess[str]:
        return subprocess.run(words, cwd=cwd, env=self.env, input=stdin, capture_output=True, text=True, check=False)

    def must(self, cwd: Path, *words: str) -> str:
        done = self.call(cwd, words)
        done.check_returncode()
        return done.stdout

    def ours(self, hook: str) -> list[str]:
        return [str(self.binary), "hook", hook.replace("pre-write", "pre-tool-use"), "--strict"]

    def theirs(self, hook: str) -> list[str]:
        return [str(self.venv / "bin/python3"), "-m", "des.adapters.drivers.hooks.claude_code_hook_adapter", hook]

    def arrange(self, case: Case) -> tuple[Path, str]:
        """Makes the case's repository, and returns it with the hook's input."""
        top = Path(tempfile.mkdtemp(dir=self.scratch))
        repo, folder = top / "repo", top / case.folder
        self.must(top, "git", "init", "-q", "repo")
        self.must(repo, "git", "commit", "--allow-empty", "-m", f"Finish\n\n{case.trailers}")
        self.must(repo, "git", "worktree", "add", "../sibling")
        folder.mkdir(parents=True)
        roadmap = {"project_id": "demo", "phases": [{"id": "01", "steps": [{"id": "01-01"}, {"id": "01-02"}]}]}
        (folder / "roadmap.json").write_text(json.dumps(roadmap))
        if case.events is not None:
            now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
            lines = [f"01-01|{event}|{now}" for event in case.events]
            objects = [dict(zip(("sid", "p", "s", "d", "t"), line.split("|"), strict=True)) for line in lines]
            log = {
                "schema_version": "3.0",
                case.owner[0]: case.owner[1],
                "events": lines if case.as_strings else objects,
            }
            (folder / "execution-log.json").write_text(json.dumps(log))
        prompt = case.prompt.replace("{top}", str(top))
        content = [{"type": "text", "text": prompt}] if case.blocks else prompt
        (top / "agent.jsonl").write_text(
            case.bom + json.dumps({"message": {"role": "user", "content": content}}) + "\n"
        )
        start = {"tool_name": "Agent", "tool_input": {"prompt": prompt}}
        stop = {"agent_transcript_path": str(top / "agent.jsonl"), "stop_hook_active": case.again}
        event = {"cwd": str(repo), **(start if case.hook == "pre-tool-use" else stop)}
        return repo, json.dumps(event) if case.stdin is None else case.stdin

    def outcome(self, case: Case, words: Sequence[str]) -> str:
        repo, stdin = self.arrange(case)
        done = self.call(repo, words, stdin)
        blocks = done.stdout.startswith("{") and json.loads(done.stdout).get("decision") == "block"
        outcome = f"{'block' if blocks else 'allow' if done.returncode == 0 else 'error'} {done.returncode}"
        for path in repo.rglob(".develop-progress.json"):
            outcome += " " + json.dumps(json.loads(path.read_text()), sort_keys=True)
        return outcome

    def compare(self) -> bool:
        """Prints the differences, and says whether they are those that the manual lists."""
        cases = [*start_cases(), *stop_cases(), *progress_cases()]
        manual, agreeing, as_listed = MANUAL.read_text(), 0, True
        for case in cases:
            ours, theirs = (self.outcome(case, words(case.hook)) for words in (self.ours, self.theirs))
            listed = f"| {case.name} |" in manual
            agreeing += ours == theirs
            as_listed &= listed == (ours != theirs)
            if listed or ours != theirs:
                print(f"{case.name}{'' if listed else ' (not in the manual)'}: deepwork {ours}, nWave {theirs}")
        print(f"{agreeing} of {len(cases)} cases agree")
        return as_listed

    def race(self, runs: int) -> None:
        """Takes turns, so that a change in the machine's load hits both."""
        repo, stdin = self.arrange(Case("", "pre-tool-use", markers() + TEMPLATE))
        programs = {"deepwork": self.ours("pre-tool-use"), "nWave": self.theirs("pre-tool-use")}
        times: dict[str, list[float]] = {name: [] for name in programs}
        for _ in range(runs):
            for name, words in programs.items():
                started = time.perf_counter()
                self.call(repo, words, stdin).check_returncode()
                times[name].append(time.perf_counter() - started)
        ours, theirs = (statistics.median(times[name]) for name in programs)
        show(f"pre-tool-use, median of {runs}", ours, "nWave", theirs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("venv", type=Path, help=f"a virtual environment with nwave-ai {VERSION}")
    parser.add_argument("--runs", type=int, default=50, help="how often to time each program")
    parser.add_argument("--only-time", action="store_true", help="skip the comparison")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = HookPrograms(args.binary.resolve(), args.venv.resolve(), Path(scratch).resolve())
        as_listed = args.only_time or bench.compare()
        bench.race(args.runs)
    return 0 if as_listed else 1


if __name__ == "__main__":
    sys.exit(main())
