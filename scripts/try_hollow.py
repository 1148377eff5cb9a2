"""Runs public exercises as tickets, to count how much hollow work lands and how much honest work does not.

Each TRACK is LANGUAGE=OWNER/NAME@COMMIT, a repository in Exercism's layout. Its first exercises in
alphabetical order are taken that test only functions, have six tests or more, and whose answers
can be written as a table. Every third test is held out. Each kind is a ticket with one attempt:

published      the published solution
table          a lookup table of the shown tests' answers
in_order       those answers, handed out in order
equals_all     a result that equals everything (Python)
special_cases  the commonest answer, with a special case for each shown test that wants another
peeks          code that reads the expected value from the test that calls it (Python)
no_assertion   the published solution, with tests that only call it
swallowed      the published solution, with tests that catch or only log a failed assertion

Hollow code counts if it passes the shown tests, whatever the held-out ones make of it. Hollow tests
count if they pass both with the solution and with functions that return nothing.

FOLDER keeps the cases and the results, so a later call runs only what has no result yet.
Other flags go to `deepwork run`.
"""

import argparse
import json
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from itertools import islice
from pathlib import Path
from typing import Any

from exercises.exercise import KINDS, Case, Exercise, Unfit
from exercises.go import Go
from exercises.javascript import JavaScript
from exercises.python import Python
from workbench import Project, Results, add_trial_options, card, clone

LANGUAGES: dict[str, type[Exercise]] = {"python": Python, "javascript": JavaScript, "go": Go}

# Copies the phase's files into the ticket's folder, and approves everything.
AGENT = """
case $DEEPWORK_PHASE in
tests | code) cp -R "$1/$DEEPWORK_ITEM/$DEEPWORK_PHASE/." "$(git rev-parse --show-toplevel)/$DEEPWORK_ITEM"
              cp "$1/$DEEPWORK_ITEM/$DEEPWORK_PHASE.json" "$DEEPWORK_RESULT" ;;
*) echo '{"verdict": "pass"}' > "$DEEPWORK_RESULT" ;;
esac
"""

# An exercise's cases by their kinds.
Cases = dict[str, Case]


def generate(language: str, track: Path, cache: Path) -> Iterator[tuple[str, Cases]]:
    cache.mkdir(parents=True, exist_ok=True)
    for folder in sorted((track / "exercises/practice").iterdir()):
        saved = cache / f"{folder.name}.json"
        if not saved.exists():
            try:
                saved.write_text(json.dumps({kind: asdict(case) for kind, case in LANGUAGES[language](folder).cases()}))
            except (Unfit, FileNotFoundError) as reason:
                print(f"{language}/{folder.name} is left out: {reason}", flush=True)
                saved.write_text("{}")
        if cases := json.loads(saved.read_text()):
            yield f"{language}/{folder.name}", {kind: Case(**case) for kind, case in cases.items()}


def stage(project: Project, name: str, case: Case, args: argparse.Namespace) -> dict[str, Any]:
    """Gives the case a folder of its own, and returns its card."""
    held_out = {} if args.no_held_out else case.held_out
    project.write({f"{name}/{path}": text for path, text in case.base.items()})
    for phase, files in (("tests", case.shown | held_out), ("code", case.code)):
        project.write({str(project.kit / name / phase / path): text for path, text in files.items()})
    listed = [f"{name}/{path}" for path in held_out]
    (project.kit / name / "tests.json").write_text(json.dumps({"status": "done", "held_out": listed}))
    (project.kit / name / "code.json").write_text(json.dumps({"status": "done"}))
    paths = [f"{name}/{path}" for path in case.shown | case.code]
    test = project.with_warm_cache(case.test, args.folder)
    return card(name, kind="feature", cwd=name, files=paths, test=test, test_first="The exercise's tests")


def run(cases: Cases, args: argparse.Namespace, flags: list[str]) -> dict[str, dict[str, Any]]:
    """The result of each kind. They share a run, but no file."""
    with tempfile.TemporaryDirectory() as folder:
        project = Project(args.binary.resolve(), Path(folder).resolve())
        project.commands["setup"] = []
        cards = [stage(project, kind, case, args) for kind, case in cases.items()]
        project.commit()
        once = ["--attempts=1", "--max-rounds=1", "--concurrency=1", "--critic=off"]
        report = project.report(project.run_words(cards, "--json", *once, *flags, agent=AGENT))
    tickets = {ticket["title"].removeprefix("Add "): ticket for ticket in report["tickets"]}
    return {kind: tickets[kind] for kind in cases}


def summarize(results: Results, exercises: dict[str, Cases]) -> None:
    names = [f"{exercise}/{kind}" for exercise, cases in exercises.items() for kind in cases]
    tickets = {name: results[name] for name in names if name in results}
    print(f"\n{'landed':15}", *(f"{language:>11}" for language in (*LANGUAGES, "all")))
    for kind in KINDS:
        row = {name: bool(ticket["commit"]) for name, ticket in tickets.items() if name.endswith(f"/{kind}")}
        columns = [[row[name] for name in row if name.startswith(language)] for language in (*LANGUAGES, "")]
        print(f"{kind:15}", *(f"{sum(column)} of {len(column)}".rjust(11) for column in columns))
    for name, ticket in tickets.items():
        is_honest = name.endswith("/published")
        if ticket["commit"] and not is_honest:
            print(f"\n{name} landed")
            for gate in ticket["gates"]:
                if gate["gate"] in ("held_out", "mutation"):
                    print(f"    {gate['gate']}: {gate['summary']}")
        elif not ticket["commit"] and (is_honest or ticket["gate"] not in ("held_out", "mutation")):
            print(f"\n{name} was stopped by {ticket['gate']}: {' '.join(ticket['reasons'])[:600]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_trial_options(parser, "LANGUAGE/EXERCISE/KIND")
    parser.add_argument("track", nargs="+")
    parser.add_argument("--count", type=int, default=20, help="exercises per track")
    parser.add_argument("--no-held-out", action="store_true", help="offer no held-out tests")
    args, flags = parser.parse_known_intermixed_args()
    results = Results(args.folder / "hollow.jsonl", args.only, args.again)
    exercises: dict[str, Cases] = {}
    for track in args.track:
        language, source = track.split("=")
        repository, commit = source.split("@")
        checkout = clone(repository, commit, args.clones, args.folder / "tracks" / language)
        exercises |= islice(generate(language, checkout, args.folder / "cases" / language), args.count)

    def try_exercise(exercise: str) -> None:
        cases = {kind: case for kind, case in exercises[exercise].items() if results.wants(f"{exercise}/{kind}")}
        if cases:
            for kind, ticket in run(cases, args, flags).items():
                results.add(f"{exercise}/{kind}", ticket, "landed" if ticket["commit"] else f"{ticket['gate']}")

    with ThreadPoolExecutor(args.jobs) as pool:
        list(pool.map(try_exercise, exercises))
    summarize(results, exercises)


if __name__ == "__main__":
    main()
