#!/usr/bin/env python3
"""Times the board at 10,000 tickets: commands as whole processes, and the page in Chromium.

The page needs `chromium` on PATH, and `npm ci` in tests/node.
"""

import json
import statistics
import subprocess
from pathlib import Path

from workbench import Project, main

TICKETS = 10_000
USABLE = Path(__file__).resolve().parent.parent / "tests/node/usable.js"
LANES = ("backlog", "todo", "in_progress", "done", "canceled")
TIME = "2026-01-01T00:00:00Z"


def ticket(number: int) -> dict[str, object]:
    comment = {"id": number, "author": "user", "body": "A remark. " * 10, "automatic": False, "created": TIME}
    return {
        "key": f"KAN-{number}",
        "title": f"Teach module {number} to read its settings",
        "description": "Deliverable: " + "a few words " * 40,
        "status": LANES[number % len(LANES)],
        "labels": [f"area-{number % 7}"],
        "position": number,
        "deleted": False,
        "revision": 1,
        "created": TIME,
        "updated": TIME,
        "comments": [comment],
    }


def fill(project: Project) -> None:
    project.commit()
    export = {"format": "deepwork-board", "version": 1, "tickets": [ticket(n + 1) for n in range(TICKETS)]}
    (project.kit / "board.json").write_text(json.dumps(export))
    project.call(project.binary, "board", "import", project.kit / "board.json")


def report(what: str, milliseconds: list[float]) -> None:
    median, slow = statistics.median(milliseconds), statistics.quantiles(milliseconds, n=20, method="inclusive")[-1]
    print(f"{what}: median {median:.1f} ms, 95th percentile {slow:.1f} ms, of {len(milliseconds)}", flush=True)


def commands(project: Project) -> None:
    fill(project)
    for words, runs in (
        (["show", f"KAN-{TICKETS // 2}"], 200),
        (["add", "Another"], 200),
        (["list", "--search=99"], 20),
    ):
        report(f"ticket {words[0]}", [1000 * project.timed(project.binary, "ticket", *words) for _ in range(runs)])


def page(project: Project) -> None:
    fill(project)
    words = [str(project.binary), "serve", "--port=0"]
    with subprocess.Popen(words, cwd=project.root, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            visits = subprocess.check_output(["node", USABLE, server.stdout.readline().strip(), "10"])
        finally:
            server.terminate()
    report("page usable", [float(line) for line in visits.split()])


if __name__ == "__main__":
    main(__doc__, {"commands": commands, "page": page})
