#!/usr/bin/env python3
"""Has real agent programs land a ticket, retry it and meet faults, confined, against the scripted model server.

    npm install --ignore-scripts --prefix DIR opencode-ai @google/gemini-cli \\
        @agentclientprotocol/claude-agent-acp @agentclientprotocol/codex-acp
    scripts/try_agents.py target/debug/deepwork --npm-prefix DIR claude codex gemini opencode

Each gets an empty home, a cleared environment, a made-up login and the default policy. Its own settings
name the scripted server, which also stands in for the user's proxy, so nothing leaves this machine.
The programs need Node 22.
`llama` tries the worker on a real llama-server, whose model must be too weak to land anything:
give `--llama-server` and `--gguf`.
"""

import argparse
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import product
from math import isclose
from pathlib import Path

from agent_trials import FAULTS, LOGINS, SECRETS, SETUPS, Json

SERVER = Path(__file__).resolve().parents[1] / "tests/agents/model_server.py"
TEST = """import unittest

import answer


class Answer(unittest.TestCase):
    def test_answer(self):
        self.assertEqual(answer.answer(), 42)
"""
RIGHT, WRONG = ({"write": {"answer.py": f"def answer():\n    return {value}\n"}} for value in (42, 41))
WORK: Json = {"tests": [{"write": {"test_answer.py": TEST}}], "code": [RIGHT]}
DONE = {"say": '```json\n{"status": "done"}\n```'}
# Faults that go away, and those that must block the run with these words.
PASSING = ["rate-limit", "server-error", "overload"]
LASTING = {
    "bad-login": "login or key was refused",
    "spent-quota": "is used up|lasts too long",
    "no-credit": "is used up",
    "unknown-model": "does not know the model",
}
TRIALS = ["land", "retry", "own-words", *PASSING, *LASTING]
UNITTEST = [os.path.realpath(sys.executable), "-m", "unittest"]
TICKET = {
    "id": "answer",
    "title": "Add answer()",
    "deliverable": "answer.answer() returns 42",
    "files": ["answer.py", "test_answer.py"],
    "test_first": "answer.answer() is 42",
    "test": [*UNITTEST, "test_answer"],
    "implement": "Return 42",
    "commit": "feat: add answer",
}
STUDY = {"id": "study", "title": "Study", "deliverable": "A finding", "tier": "worker"}


class Trial:
    """A repository and an empty home, in a folder of their own."""

    def __init__(self, folder: Path, args: argparse.Namespace) -> None:
        self.folder, self.repo, self.binary = folder, folder / "repo", args.deepwork.resolve()
        self.sandbox, path = args.sandbox, [os.environ["PATH"]]
        if args.npm_prefix:
            packages = args.npm_prefix.resolve() / "node_modules"
            # Without its install script, opencode's own link leads to a placeholder.
            path[:0] = map(str, [*sorted(packages.glob("opencode-*-*/bin"))[:1], packages / ".bin"])
        cache = self.binary.parents[1] / "tmp/cache"
        self.env = {"PATH": os.pathsep.join(path), "HOME": str(folder / "home"), "XDG_CACHE_HOME": str(cache)}
        self.write({"home/.gitconfig": "[user]\nname = Test\nemail = test@example.com\n", "repo/README": "Hi\n"})
        for command in ("init --quiet", "add README", "commit --quiet --message=Start"):
            subprocess.run(["git", *command.split()], cwd=self.repo, env=self.env, check=True)

    def write(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)

    def deepwork(self, *args: str) -> subprocess.CompletedProcess[str]:
        command = [str(self.binary), *args]
        return subprocess.run(
            command, cwd=self.repo, env=self.env, input="", text=True, capture_output=True, check=False
        )

    def run(self, url: str, ticket: Json, *flags: str, attempts: int = 1) -> Json:
        self.env |= {"HTTP_PROXY": url, "HTTPS_PROXY": url, "NO_PROXY": "127.0.0.1"}
        plan = {"goal": "Add an answer", "setup": [], "suite": UNITTEST, "lint": [], "ticket": [ticket]}
        self.write({"plan.json": json.dumps(plan)})
        usual = ["--plan=../plan.json", f"--sandbox={self.sandbox}", f"--allow-read={sys.base_prefix}"]
        once = ["--max-rounds=1", f"--attempts={attempts}", "--deadline-min=5", "--critic=off"]
        done = self.deepwork("run", "--json", "--approve=off", *once, *usual, *flags)
        report: Json = json.loads(done.stdout)
        return report | {"progress": done.stderr, "log": self.deepwork("log", report.get("run", "")).stdout}

    def requests(self) -> list[Json]:
        log = self.folder / "requests.jsonl"
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


@contextmanager
def scripted_server(trial: Trial, script: Json) -> Iterator[str]:
    trial.write({"script.json": json.dumps(script)})
    command = [sys.executable, str(SERVER), "script.json", "requests.jsonl"]
    with subprocess.Popen(
        command, cwd=trial.folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:
        assert server.stdout
        yield server.stdout.readline().strip()


@contextmanager
def llama_server(trial: Trial, program: Path, model: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    options = ["--jinja", "--host", "127.0.0.1", "--port", str(port), "--ctx-size", "4096"]
    # More threads only spin on a busy machine, and a model this small rambles to its limit.
    options += ["--threads", "1", "--predict", "16"]
    command = [str(program), "--model", str(model), "--log-disable", *options]
    with subprocess.Popen(command, env=trial.env) as server:
        try:
            while server.poll() is None:
                with (
                    suppress(OSError),
                    urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{url}/health"),
                ):
                    break
                time.sleep(0.5)
            yield url
        finally:
            server.terminate()


def script_of(agent: str, login: str, name: str) -> Json | None:
    """What the server does in a trial. None if the provider has no such fault for this login."""
    scripts: dict[str, Json] = {
        "land": WORK,
        # The steps go by the answers in a request, so only a continued session gets to the last.
        "retry": WORK | {"code": [WRONG, DONE, RIGHT]},
        "own-words": {"work": [{"say": "Usage limit reached is now the error for a 429.", "forever": True}]},
        "bad-login": {"key": "another"},
    }
    for fault, answer in FAULTS[agent](login).items():
        scripts[fault] = {"faults": [answer | {"times": 2 if fault in PASSING else 99}]}
    return {"key": SECRETS[login]} | scripts[name] if name in scripts else None


def try_agent(trial: Trial, agent: str, login: str, name: str, script: Json) -> tuple[bool, Json]:
    with scripted_server(trial, script) as url:
        variables, files = SETUPS[agent](url, login)
        trial.env |= variables
        trial.write({f"home/{file}": text for file, text in files.items()})
        ticket, flags = (TICKET, []) if "code" in script else (STUDY, ["--verify=off"])
        report = trial.run(url, ticket, f"--agent={agent}", *flags, attempts=2 if name == "retry" else 1)
    said, requests = json.dumps(report), trial.requests()
    holds = report.get("stop") == ("blocked" if name in LASTING else "done")
    holds &= bool(re.search(LASTING.get(name, ""), said))
    if name in PASSING:
        # A reminder would get past a fault that was taken for an answer.
        holds &= "--- reminder ---" not in report["log"]
    if name == "retry":
        code = [json.dumps(request["body"]) for request in requests if request["phase"] == "code"]
        holds &= any("return 41" in it and "return 42" in it for it in code) and "continued: true" in report["log"]
        # Each attempt makes as many requests as `tests`, so none is counted twice or left out.
        spent = {phase["phase"]: phase for phase in report["cost"]["phases"]}
        holds = holds and all(isclose(spent["code"][it], 2 * spent["tests"][it]) for it in ("usd", "input_tokens"))
    return holds and bool(requests) and not any(secret in said for secret in SECRETS.values()), report


def try_llama(trial: Trial, provider: str, args: argparse.Namespace) -> tuple[bool, Json]:
    with llama_server(trial, args.llama_server, args.gguf) as url:
        report = trial.run(url, TICKET, f"--agent=model:{provider}/small", f"--base-url={url}")
    was_heard = " tokens" in report["log"]
    return was_heard and [ticket["commit"] for ticket in report["tickets"]] == [None], report


def chosen(args: argparse.Namespace) -> Iterator[tuple[str, Callable[[Trial], tuple[bool, Json]]]]:
    for agent in args.agents:
        if agent == "llama":
            yield "llama openai", partial(try_llama, provider="openai", args=args)
        for login, name in product(LOGINS.get(agent, []), args.trial or TRIALS):
            if args.login in (None, login) and (script := script_of(agent, login, name)):
                yield f"{agent} {login} {name}", partial(try_agent, agent=agent, login=login, name=name, script=script)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("deepwork", type=Path)
    parser.add_argument("agents", nargs="+", choices=[*SETUPS, "llama"])
    parser.add_argument("--login", choices=SECRETS, help="default: each that the program can be tried with")
    parser.add_argument("--trial", action="append", choices=TRIALS, help="default: all")
    parser.add_argument("--sandbox", choices=["auto", "bubblewrap", "landlock"], default="auto")
    parser.add_argument("--npm-prefix", type=Path, help="where the agents are installed, if not on PATH")
    parser.add_argument("--llama-server", type=Path, default="llama-server")
    parser.add_argument("--gguf", type=Path, help="a small chat model")
    parser.add_argument("--verbose", action="store_true", help="print every run's log, not only a failed one's")
    args = parser.parse_intermixed_args()
    if "llama" in args.agents and not args.gguf:
        parser.error("llama needs --gguf")
    failures = 0
    for name, attempt in chosen(args):
        with tempfile.TemporaryDirectory() as folder:
            start = time.monotonic()
            holds, report = attempt(Trial(Path(folder).resolve(), args))
        if args.verbose or not holds:
            print(report["log"], report["progress"], file=sys.stderr)
        cost = {key: report.get("cost", {}).get(key) for key in ("usd", "input_tokens")}
        facts = f"stop: {report.get('stop')}, cost: {cost}, {time.monotonic() - start:.0f} s"
        facts += f", faults seen: {report['log'].count('> fault: ')}, pauses: {report['progress'].count('pausing')}"
        facts += f", refused: {report.get('refused_hosts', [])}"
        print(f"{'ok' if holds else 'FAILED':6} {name} ({facts})", flush=True)
        failures += not holds
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main())
