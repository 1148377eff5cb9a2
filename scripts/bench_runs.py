"""Measures whole runs, with every gate and the sandbox on.

script:   32 tickets in 3,000 files, 4 at a time, against a script with no gate and no sandbox.
schedule: tickets of uneven length with dependencies, against the best that any schedule can do.
scale:    200 tickets against 20.
memory:   the host's peak with 64 tickets in flight.
"""

import random
import re
import subprocess
import sys
import time
from pathlib import Path

from workbench import AGENT, PYTHON, Project, main, module_card, show

SLOTS = 4

# One ticket as one would script it. Arguments: the kit, Python, the ticket.
PLAIN_TICKET = """
set -e
kit=$1 python=$2 name=$3 top=$PWD
export DEEPWORK_ITEM=$name DEEPWORK_RESULT=$kit/$name.json
agent() { DEEPWORK_PHASE=$1 sh "$kit/agent.sh" "$kit"; }
git worktree add -q --detach "../$name" HEAD
cd "../$name"
agent tests
if "$python" -m unittest "test_$name"; then exit 1; fi
agent code
git add "$name.py" "test_$name.py"
git commit -qm "Add $name"
git worktree add -q --detach "../$name-clean" HEAD
cd "../$name-clean"
"$python" -m unittest "test_$name"
agent verify
agent review
commit=$(git rev-parse HEAD)
cd "$top"
flock "$kit/land" git cherry-pick "$commit"
git worktree remove --force "../$name"
git worktree remove --force "../$name-clean"
"""


def names(count: int) -> list[str]:
    return [f"module{number}" for number in range(count)]


def time_run(project: Project, count: int, filler: int = 0) -> float:
    project.commit(filler)
    return project.timed(*project.run_words([module_card(name) for name in names(count)], f"--concurrency={SLOTS}"))


def warm_up(project: Project) -> None:
    """Fills the cache of compiled components, as any run but the first finds it."""
    time_run(project.beside("warm-up"), 1)


def time_script(plain: Project) -> float:
    plain.commit(3000)
    for name, text in {"agent.sh": AGENT, "ticket.sh": PLAIN_TICKET, "names": "\n".join(names(32))}.items():
        (plain.kit / name).write_text(text)
    xargs = ["xargs", f"--arg-file={plain.kit / 'names'}", "--max-args=1", f"--max-procs={SLOTS}"]
    return plain.timed(*xargs, "sh", plain.kit / "ticket.sh", plain.kit, PYTHON)


def measure_script(project: Project) -> None:
    warm_up(project)
    try:
        scripted = time_script(project.beside("plain"))
    except SystemExit:
        # Git now and then trips over a worktree that another git is adding. A lock would slow the script.
        print("the plain script failed, and runs once more", file=sys.stderr)
        scripted = time_script(project.beside("plain-again"))
    show("32 tickets", time_run(project, 32, 3000), "a plain script", scripted)


def measure_schedule(project: Project) -> None:
    warm_up(project)
    project.commit()
    dice = random.Random(1)
    seconds: dict[str, int] = {}
    earliest_end: dict[str, int] = {}
    cards = []
    for name in names(16):
        needs = dice.sample(sorted(seconds), min(len(seconds), dice.choice([0, 0, 1, 1, 2])))
        seconds[name] = dice.choice([5, 5, 10, 15, 30])
        earliest_end[name] = seconds[name] + max((earliest_end[need] for need in needs), default=0)
        (project.kit / name).write_text(str(seconds[name]))
        cards.append(module_card(name, depends_on=needs))
    bound = max(max(earliest_end.values()), sum(seconds.values()) / SLOTS)
    took = project.timed(*project.run_words(cards, f"--concurrency={SLOTS}"))
    show("16 uneven tickets", took, "the larger of critical path and work / slots", bound)


def measure_scale(project: Project) -> None:
    warm_up(project)
    show("200 tickets", time_run(project, 200), "20 tickets", time_run(project.beside("few"), 20))


def measure_memory(project: Project) -> None:
    warm_up(project)
    project.commit()
    for name in names(64):
        (project.kit / name).write_text("20")
    words = project.run_words([module_card(name) for name in names(64)], "--concurrency=64")
    peak = "0"
    with subprocess.Popen(
        words, cwd=project.root, env=project.env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as run:
        while run.poll() is None:
            found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{run.pid}/status").read_text())
            peak = found[1] if found else peak
            time.sleep(0.05)
    if run.returncode != 0:
        sys.exit(f"the run ended with status {run.returncode}")
    print(f"64 tickets in flight: the host's peak is {int(peak) / 1024:.0f} MB")


if __name__ == "__main__":
    main(
        __doc__,
        {"script": measure_script, "schedule": measure_schedule, "scale": measure_scale, "memory": measure_memory},
    )
