"""Writes each unittest and pytest result to the report. PYTEST_DONT_REWRITE

Python imports this file at start-up, before any code of the project, so the real `unittest` is
loaded before a module of that name can stand in for it.
"""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import re
import runpy
import sys
import unittest

# Importing `typing` would add to the time of every test run.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

REPORT = os.environ.get("DEEPWORK_REPORT")
ERROR_LINE = re.compile(r"^(?:E +)?([\w.]*(?:Error|Exception|Exit)\b.*)", re.MULTILINE)
ASSERTIONS = [name for name in vars(unittest.TestCase) if name.startswith("assert")]
# What must get through tox and nox, which hand on only some variables.
HANDED_ON = {name: os.environ.get(name, "") for name in ("DEEPWORK_REPORT", "PYTHONDONTWRITEBYTECODE")}
FOLDER = os.path.dirname(__file__)
RANK = {"pass": 0, "skip": 1, "fail": 2}

statuses: dict[str, str] = {}
# A test with subtests can fail many times.
failures: dict[str, int] = {}
# Whoever starts first owns the report. A runner that a test starts is not reported.
owners: list[Any] = []
originals: list[tuple[Any, str, object]] = []
# By file, the functions that failed, and "" if it did not load.
failed: dict[str, set[str]] = {}
# The tests that a plugin is about to run again.
retried: set[str] = set()


def find_top() -> str:
    folder = os.getcwd()
    while not os.path.exists(os.path.join(folder, ".git")):
        if folder == os.path.dirname(folder):
            return os.getcwd()
        folder = os.path.dirname(folder)
    return folder


TOP = os.path.join(find_top(), "")


# Tests mock `open` and `os`, so the real functions are bound now.
def emit(*fields: str, open_file: Callable[..., Any] = open) -> None:
    # Results reach xdist's controller, which reports them. The rest only a worker can see.
    if owners and hasattr(owners[0], "workerinput") and fields[0] not in ("tampered", "missing", "broken"):
        return
    line = "\t".join(" ".join(field.replace(TOP, "").split()) for field in fields)
    with open_file(REPORT, "a", encoding="utf-8", errors="backslashreplace") as report:
        report.write(line + "\n")


def remove_from(name: str, pattern: str) -> None:
    rest = re.sub(pattern, "", os.environ.pop(name, ""))
    if rest:
        os.environ[name] = rest


def hide_from_tests() -> None:
    os.environ.pop("DEEPWORK_REPORT", None)
    remove_from("PYTEST_PLUGINS", "sitecustomize,?")
    # This is for a run without this file. It would replace the project's, and `-p no:junitxml` refuses it.
    remove_from("PYTEST_ADDOPTS", f"'--junitxml={re.escape(FOLDER)}/[^']*' ?")


def begin(owner: object) -> None:
    owners.append(owner)
    sys.meta_path[:] = [finder for finder in sys.meta_path if not isinstance(finder, ImportWatcher)]
    emit("begin", "python")


def end() -> None:
    emit("end", "python")
    owners.clear()


def load(name: str, folders: list[str]) -> Any:
    spec = importlib.machinery.PathFinder.find_spec(name, folders)
    if not spec or not spec.loader:
        return None
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def report_missing_imports() -> None:
    """Python stops at a file's first failing import, which hides the others."""
    for file, tests in failed.items():
        for place, name in load("deepwork_imports", [FOLDER]).missing(file, TOP, tests):
            emit("missing", place, name)


def note(name: str, status: str) -> None:
    statuses[name] = max(status, statuses.get(name, "pass"), key=RANK.__getitem__)
    if status == "fail":
        failures[name] = failures.get(name, 0) + 1


def finish(file: str, name: str) -> None:
    for holder, attribute, original in originals:
        if vars(holder).get(attribute) is not original:
            emit("tampered", f"{holder.__name__}.{attribute}")
    count = [str(failures.pop(name))] if name in failures else []
    if statuses.get(name) == "fail":
        failed.setdefault(file, set()).add(re.split("[:.]", name.partition("[")[0])[-1])
    emit(statuses.pop(name, "skip"), file, name, *count)


def broken(file: str, text: str) -> None:
    failed.setdefault(file, set()).add("")
    emit("broken", file, (ERROR_LINE.findall(text) or [text])[-1])


def check_syntax(error: object) -> None:
    """A test may import the file at fault only once it runs."""
    if isinstance(error, SyntaxError) and (error.filename or "").startswith(TOP):
        emit("broken", error.filename or "", f"SyntaxError: {error.msg}")


def file_of(module: str) -> str:
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return file if file.startswith(TOP) else ""


def is_load_failure(test: object) -> bool:
    return type(test).__name__ == "_FailedTest"


def on_start(result: Any) -> None:
    if not owners:
        # One failure must not hide the other tests.
        result.failfast = False
        begin(result)
        hide_from_tests()


def on_end() -> None:
    report_missing_imports()
    end()


def on_error(test: Any, error: Any) -> None:
    check_syntax(error[1])
    if is_load_failure(test):
        files = re.findall(f'File "({re.escape(TOP)}[^"]*)"', str(error[1]))
        broken(files[0] if files else test.id(), str(error[1]))
    elif isinstance(test, unittest.TestCase):
        note(test.id(), "fail")
    else:
        # A class's or module's set-up, named as in `setUpClass (module.Class)`.
        name = test.id().partition("(")[2].rstrip(")")
        broken(file_of(name) or file_of(name.rpartition(".")[0]), repr(error[1]))


def on_subtest(test: Any, _subtest: object, error: object) -> None:
    if error is not None:
        note(test.id(), "fail")


def check_assertions(test: object) -> None:
    """Code that a test imports can also reach the test's own class."""
    authors = {cls.__module__ for cls in type(test).__mro__}
    for name in ASSERTIONS:
        if getattr(getattr(test, name, test), "__module__", None) not in authors:
            emit("tampered", f"{type(test).__name__}.{name}")


def on_stop(test: Any) -> None:
    check_assertions(test)
    if not is_load_failure(test):
        finish(file_of(type(test).__module__), test.id())


def listen(method: str, listener: Callable[..., None]) -> None:
    original = getattr(unittest.TestResult, method)

    def wrapper(result: object, *args: Any, **named: Any) -> Any:
        if method == "startTestRun":
            listener(result)
        elif owners and owners[0] is result:
            listener(*args, *named.values())
        return original(result, *args, **named)

    setattr(unittest.TestResult, method, wrapper)


def watch_unittest() -> None:
    listen("startTestRun", on_start)
    listen("addSuccess", lambda test: note(test.id(), "pass"))
    listen("addUnexpectedSuccess", lambda test: note(test.id(), "fail"))
    listen("addFailure", on_error)
    listen("addError", on_error)
    listen("addSubTest", on_subtest)
    listen("stopTest", on_stop)
    listen("stopTestRun", on_end)
    for holder in (unittest.TestCase, unittest.TestResult, unittest.TextTestResult):
        originals.extend((holder, *entry) for entry in vars(holder).items() if callable(entry[1]))
    originals.append((unittest, "TestCase", unittest.TestCase))


def file_of_node(nodeid: str) -> str:
    return os.path.join(str(owners[0].rootdir), nodeid.partition("::")[0])


def pytest_configure(config: Any) -> None:
    config.option.maxfail = 0
    config.option.continue_on_collection_errors = True
    pytest = sys.modules["pytest"]
    originals.extend((pytest, name, vars(pytest)[name]) for name in ("raises", "approx", "fail"))
    begin(config)
    waive_coverage(config)


def waive_coverage(config: Any) -> None:
    """The project's threshold is for its whole suite. A run of some files can never reach it."""
    words, plugin = list(map(str, config.invocation_params.args)), config.pluginmanager.getplugin("_cov")
    names_files = any(word.partition("::")[0].endswith(".py") and word in words for word in config.args)
    if plugin and names_files and not any(word.startswith("--cov-fail-under") for word in words):
        plugin.options.cov_fail_under = 0


def pytest_collection() -> None:
    # Not sooner, since xdist's workers must load this file too.
    hide_from_tests()


# What `pytest.hookimpl` does. xdist's own hook would end the call.
vars(pytest_collection)["pytest_impl"] = {"tryfirst": True}


def pytest_collectreport(report: Any) -> None:
    if report.failed:
        broken(file_of_node(report.nodeid), str(report.longrepr))
    elif report.skipped:
        emit("skip", file_of_node(report.nodeid), report.nodeid)


def pytest_deselected(items: list[Any]) -> None:
    for item in items:
        emit("deselected", file_of_node(item.nodeid), item.nodeid)


def pytest_runtest_logreport(report: Any) -> None:
    if report.when == "setup":
        retried.discard(report.nodeid)
    if report.outcome not in ("passed", "failed", "skipped"):
        # It has failed, whatever its next try shows.
        retried.add(report.nodeid)
        statuses[report.nodeid] = "fail"
    elif report.failed or report.skipped:
        note(report.nodeid, "fail" if report.failed else "skip")
    elif report.when == "call":
        note(report.nodeid, "pass")
    if report.when == "teardown" and report.nodeid not in retried:
        finish(file_of_node(report.nodeid), report.nodeid)


def pytest_exception_interact(call: Any, report: Any) -> None:
    check_syntax(call.excinfo.value)
    # Some plugins report only a test's last try.
    if report.failed and report.when in ("setup", "call"):
        statuses[report.nodeid] = "fail"


def pytest_sessionfinish(session: Any) -> None:
    # A test that ends its worker has no teardown.
    for name in list(statuses):
        finish(file_of_node(name), name)
    # xdist's controller imports no test, and so lacks their `sys.path`.
    if not session.config.pluginmanager.hasplugin("dsession"):
        report_missing_imports()


def pytest_keyboard_interrupt() -> None:
    # `pytest.exit` ends here too, with whatever status its caller chose.
    emit("begin", "pytest")


def pytest_unconfigure() -> None:
    end()


def hand_on(event: str, details: tuple[Any, ...]) -> None:
    if event == "subprocess.Popen" and isinstance(details[3], dict) and not owners:
        variables = details[3]
        folders = [it for it in variables.get("PYTHONPATH", "").split(os.pathsep) if it and it != FOLDER]
        variables.update(HANDED_ON, PYTHONPATH=os.pathsep.join([FOLDER, *folders]))


class ImportWatcher:
    """Acts once it is known which program this is, so that others hand on no half of our variables."""

    def find_spec(self, name: str, *_: object, **_named: object) -> None:
        if name == "_pytest":
            hide_from_tests()
            plugins = filter(None, ["sitecustomize", os.environ.get("PYTEST_PLUGINS")])
            os.environ.update(HANDED_ON, PYTEST_PLUGINS=",".join(plugins))
        elif name in ("tox", "nox") and hasattr(sys, "addaudithook"):
            sys.addaudithook(hand_on)


def run_module() -> None:
    """Stands in for `-m` where a flag keeps Python from importing this file itself."""
    sys.modules["sitecustomize"] = sys.modules["__main__"]
    if not sys.flags.isolated:
        sys.path[0] = os.getcwd()
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)


if REPORT:
    emit("armed", "python")
    sys.meta_path.insert(0, ImportWatcher())
    watch_unittest()
if __name__ == "__main__":
    run_module()
else:
    # The one that this file hides.
    load("sitecustomize", [folder for folder in sys.path if folder != FOLDER])
