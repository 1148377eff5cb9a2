#!/usr/bin/env python3
"""Has real agent programs land a ticket, confined, against the scripted model server.

    npm install --ignore-scripts --prefix DIR opencode-ai @google/gemini-cli \\
        @agentclientprotocol/claude-agent-acp @agentclientprotocol/codex-acp
    scripts/try_agents.py target/debug/deepwork --npm-prefix DIR claude codex gemini opencode

Each gets an empty home, a cleared environment, a dummy key and the default policy. Its own settings
name the scripted server, which also stands in for the user's proxy, so nothing leaves this machine.
`llama` tries the worker on a real llama-server, whose model must be too weak to land anything:
give `--llama-server` and `--gguf`.
"""

import argparse
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

Json = dict[str, Any]
SERVER = Path(__file__).resolve().parents[1] / "tests/agents/model_server.py"
KEY = "dummy-key-for-loopback"
TEST = """import unittest

import answer


class Answer(unittest.TestCase):
    def test_answer(self):
        self.assertEqual(answer.answer(), 42)
"""
WORK: Json = {
    "key": KEY,
    "tests": [{"write": {"test_answer.py": TEST}}],
    "code": [{"write": {"answer.py": "def answer():\n    return 42\n"}}],
}
# What the server does, and how the run must then stop.
TRIALS: dict[str, tuple[Json, str]] = {
    "land": (WORK, "done"),
    "bad-key": (WORK | {"key": "another"}, "blocked"),
    "rate-limit": (WORK | {"faults": [{"status": 429, "headers": {"retry-after": "1"}}]}, "done"),
}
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


def settings(agent: str, url: str) -> tuple[dict[str, str], dict[str, str]]:
    """The variables, and the files in the home, that point an agent at `url`."""
    if agent == "claude":
        quiet = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"}
        return quiet | {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": KEY}, {}
    if agent == "codex":
        config = f"""model = "m"
            model_provider = "scripted"
            check_for_update_on_startup = false
            analytics.enabled = false
            features.plugins = false
            model_providers.scripted = {{ name = "scripted", base_url = "{url}/v1", env_key = "SCRIPTED_KEY" }}
        """
        return {"SCRIPTED_KEY": KEY}, {".codex/config.toml": config}
    if agent == "gemini":
        variables = {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY, "GEMINI_MODEL": "gemini-2.5-flash"}
        auth = {"auth": {"selectedType": "gemini-api-key"}}
        config = json.dumps({"security": auth, "privacy": {"usageStatisticsEnabled": False}})
        return variables, {".gemini/settings.json": config}
    model = {"tool_call": True, "limit": {"context": 128_000, "output": 4096}}
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": f"{url}/v1"}, "models": {"m": model}}
    config = json.dumps({"model": "scripted/m", "share": "disabled", "provider": {"scripted": provider}})
    login = json.dumps({"scripted": {"type": "api", "key": KEY}})
    variables = {"OPENCODE_DISABLE_MODELS_FETCH": "1", "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1"}
    return variables, {".config/opencode/opencode.json": config, ".local/share/opencode/auth.json": login}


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

    def run(self, url: str, *flags: str) -> Json:
        self.env |= {"HTTP_PROXY": url, "HTTPS_PROXY": url, "NO_PROXY": "127.0.0.1"}
        plan = {"goal": "Add an answer", "setup": [], "suite": UNITTEST, "lint": [], "ticket": [TICKET]}
        self.write({"plan.json": json.dumps(plan)})
        usual = ["--plan=../plan.json", f"--sandbox={self.sandbox}", f"--allow-read={sys.base_prefix}"]
        once = ["--max-rounds=1", "--attempts=1", "--deadline-min=5", "--critic=off"]
        done = self.deepwork("run", "--json", "--approve=off", *once, *usual, *flags)
        report: Json = json.loads(done.stdout)
        return report | {"progress": done.stderr, "log": self.deepwork("log", report.get("run", "")).stdout}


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


def try_agent(trial: Trial, agent: str, name: str) -> tuple[bool, Json]:
    script, stop = TRIALS[name]
    with scripted_server(trial, script) as url:
        variables, files = settings(agent, url)
        trial.env |= variables
        trial.write({f"home/{file}": text for file, text in files.items()})
        report = trial.run(url, f"--agent={agent}")
    return report.get("stop") == stop and KEY not in json.dumps(report), report


def try_llama(trial: Trial, provider: str, args: argparse.Namespace) -> tuple[bool, Json]:
    with llama_server(trial, args.llama_server, args.gguf) as url:
        report = trial.run(url, f"--agent=model:{provider}/small", f"--base-url={url}")
    was_heard = " tokens" in report["log"]
    return was_heard and [ticket["commit"] for ticket in report["tickets"]] == [None], report


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("deepwork", type=Path)
    parser.add_argument("agents", nargs="+", choices=["claude", "codex", "gemini", "opencode", "llama"])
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
    for agent in args.agents:
        for name in ["openai"] if agent == "llama" else args.trial or TRIALS:
            with tempfile.TemporaryDirectory() as folder:
                trial, start = Trial(Path(folder).resolve(), args), time.monotonic()
                holds, report = try_llama(trial, name, args) if agent == "llama" else try_agent(trial, agent, name)
            if args.verbose or not holds:
                print(report["log"], report["progress"], file=sys.stderr)
            facts = f"stop: {report.get('stop')}, cost: {report.get('cost')}, {time.monotonic() - start:.0f} s"
            facts += f", refused: {report.get('refused_hosts', [])}"
            print(f"{'ok' if holds else 'FAILED':6} {agent} {name} ({facts})", flush=True)
            failures += not holds
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main())
