"""A `cmd:` agent that plays a script: agent.py SCRIPT CALLS.

SCRIPT maps "ITEM.PHASE" or "*.PHASE" to a list of steps, one per call; the last repeats.
Unscripted, it changes nothing and approves everything, so only the gates can say no.
Each call is recorded as a file in CALLS.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

OPINIONS = {"verify", "review", "judge", "critic"}


def play(step: dict[str, Any]) -> None:
    gate = step.get("wait_for")
    while gate and not Path(gate).exists():
        time.sleep(0.02)
    time.sleep(step.get("sleep", 0))
    for name, text in step.get("write", {}).items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    if "sh" in step:
        subprocess.run(step["sh"], shell=True, check=False)


def record(path: Path, call: dict[str, Any]) -> None:
    """Renames the file into place, since tests read these while the run goes on."""
    draft = path.with_suffix(".draft")
    draft.write_text(json.dumps(call))
    draft.rename(path)


def main() -> int:
    script, calls = json.loads(Path(sys.argv[1]).read_text()), Path(sys.argv[2])
    call: dict[str, Any] = {
        name: os.environ.get(f"DEEPWORK_{name.upper()}", "") for name in ("item", "phase", "ticket")
    }
    call |= {"cwd": os.getcwd(), "prompt": sys.stdin.read(), "start": time.time()}
    name = f"{call['item']}.{call['phase']}"
    steps = script.get(name) or script.get(f"*.{call['phase']}") or [{}]
    step = steps[min(len(list(calls.glob(f"{name}.*.json"))), len(steps) - 1)]
    path = calls / f"{name}.{time.time_ns()}.json"
    record(path, call)

    play(step)
    usual = {"verdict": "pass"} if call["phase"] in OPINIONS else {"status": "done"}
    document = step.get("document", usual)
    if document is not None:
        Path(os.environ["DEEPWORK_RESULT"]).write_text(json.dumps(document))
    record(path, call | {"end": time.time()})
    return int(step.get("exit", 0))


if __name__ == "__main__":
    sys.exit(main())
