"""Times `ticket show` and `ticket add` at 1,000 tickets against Backlog.md, as whole processes.

It installs the npm package `backlog.md` into a temporary folder.
"""

import statistics

from workbench import Project, main, show

TICKETS = 1000
RUNS = 7

TASK = """---
id: task-{number}
title: Ticket {number}
status: To Do
assignee: []
created_date: '2026-01-01'
labels: []
dependencies: []
---

## Description

A few words.
"""


def measure(project: Project) -> None:
    project.commit()
    for number in range(TICKETS):
        project.call(project.binary, "ticket", "add", f"Ticket {number}", "--description=A few words.")

    theirs = project.beside("backlog")
    theirs.commit()
    theirs.call("npm", "install", "--prefix", theirs.kit, "backlog.md")
    # The program itself, so that the start of its Node launcher does not count against it.
    backlog = next(theirs.kit.glob("node_modules/backlog.md-*/backlog"))
    theirs.call(backlog, "init", "Benchmark", "--defaults", "--integration-mode=none")
    theirs.write({f"backlog/tasks/task-{n} - Ticket-{n}.md": TASK.format(number=n) for n in range(1, TICKETS + 1)})

    for our_words, their_words in [
        (["show", "KAN-500"], ["view", "500", "--plain"]),
        (["add", "New"], ["create", "New"]),
    ]:
        ours = statistics.median(project.timed(project.binary, "ticket", *our_words) for _ in range(RUNS))
        other = statistics.median(theirs.timed(backlog, "task", *their_words) for _ in range(RUNS))
        show(f"ticket {our_words[0]}", ours, f"backlog task {their_words[0]}", other)


if __name__ == "__main__":
    main(__doc__, {"board": measure})
