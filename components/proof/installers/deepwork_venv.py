"""Installs what a project's tests need into `.venv`: `python3 -m deepwork_venv [--poetry] [TOOL...]`.

The environment lies over the Python that runs this file. So nothing that the user has is
downloaded, and nothing that they rely on without naming it is lost. The project itself is
installed editable. With `--empty`, that and all else is left to a command of the user's.

Set-up fails only if pytest or a dependency of the code is lacking. Lists for development name much
that no test imports, and a test that does miss one of those says so itself.
"""

from __future__ import annotations

import importlib
import importlib.metadata
import importlib.util
import json
import os
import re
import shlex
import shutil
import site
import subprocess
import sys
import tempfile
import venv
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from deepwork_manifests import (
    FOR_CODE,
    HERE,
    arguments,
    at,
    flatten,
    for_tests,
    has_other_index,
    index_options,
    lists,
    name_of,
    normal,
    poetry_groups,
    read,
    read_toml,
    test_requirements,
    texts,
    tox_settings,
)

VENV = HERE / ".venv"
PYTHON = str(VENV / "bin/python")
NO_TESTS_COLLECTED = 5
# The last of the `.pth` files, which are read in the order of their names.
LAYER = "~outer.pth"
# Setuptools puts its finder behind `sys.path`, where the outer environment may have a copy.
FINDERS_FIRST = "sys.meta_path.sort(key=lambda it: not getattr(it, '__module__', '').startswith('__editable__'))"


def run(*words: str, **variables: str) -> bool:
    print("$", shlex.join(words), flush=True)
    return subprocess.run(words, env={**os.environ, **variables}).returncode == 0


def outer_folders() -> list[str]:
    user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    return [folder for folder in user + site.getsitepackages() if os.path.isdir(folder)]


def own_folder() -> Path:
    return next(VENV.glob("lib/*/site-packages"))


def installed(folders: list[str]) -> dict[str, importlib.metadata.Distribution]:
    found = reversed(list(importlib.metadata.distributions(path=folders)))
    return {normal(it.metadata["Name"] or ""): it for it in found}


def is_layered() -> bool:
    return (own_folder() / LAYER).exists()


def lacking(requirements: Iterable[str]) -> list[str]:
    """Those of which no version at all is there."""
    names = installed([str(own_folder()), *(outer_folders() if is_layered() else [])])
    lines = [line for requirement in requirements for line in flatten(requirement)]
    return [line for line in lines if name_of(line) and name_of(line) not in names]


def lay_over_outer() -> None:
    if own_folder().parent.name.rstrip("t").endswith("{}.{}".format(*sys.version_info)):
        added = "".join(f"; site.addsitedir({folder!a})" for folder in outer_folders())
        (own_folder() / LAYER).write_text(f"import site, sys; {FINDERS_FIRST}{added}\n")


# What set-up went on without. A ticket may not add to it.
unmet: list[str] = []


def create() -> None:
    # Debian's Python may lack `ensurepip`, but never the rest of `venv`.
    venv.create(VENV, symlinks=True)
    (VENV / ".gitignore").write_text("*\n")
    lay_over_outer()


def add_outer_programs() -> None:
    """Those on `PATH` start the outer Python, which does not see this environment."""
    for distribution in installed(outer_folders() if is_layered() else []).values():
        for entry in distribution.entry_points:
            path = VENV / "bin" / os.path.basename(entry.name)
            if entry.group == "console_scripts" and not os.path.lexists(path):
                module, _, function = entry.value.split("[")[0].replace(" ", "").partition(":")
                # A first line can hold neither a long path nor one with a space.
                start = f"#!/bin/sh\n'''exec' {shlex.quote(PYTHON)} \"$0\" \"$@\"\n' '''\n"
                call = f"if __name__ == '__main__':\n    sys.exit({function}())\n"
                path.write_text(f"{start}import sys\nfrom {module} import {function.split('.')[0]}\n{call}")
                path.chmod(0o755)


def pytest_starts(*options: str, **variables: str) -> bool:
    with tempfile.TemporaryDirectory() as empty:
        words = [PYTHON, "-m", "pytest", "--collect-only", *options]
        done = subprocess.run(words, cwd=empty, env={**os.environ, **variables}, capture_output=True)
    return done.returncode == NO_TESTS_COLLECTED


def mask_unfit_plugins() -> None:
    """A plugin of the outer Python may not load with the versions that the project has installed."""
    own, outer = installed([str(own_folder())]), installed(outer_folders())
    plugins = [entry for it in outer.values() for entry in it.entry_points if entry.group == "pytest11"]
    if not plugins or own.keys().isdisjoint(outer) or pytest_starts():
        return
    lines = ["[pytest11]"]
    for number, plugin in enumerate(plugins):
        if not pytest_starts("-p", plugin.value.split(":")[0], PYTEST_DISABLE_PLUGIN_AUTOLOAD="1"):
            # pytest loads only the first plugin of a name.
            (own_folder() / f"deepwork_mask_{number}.py").touch()
            lines.append(f"{plugin.name} = deepwork_mask_{number}")
    record = own_folder() / "deepwork_mask-0.dist-info"
    record.mkdir(exist_ok=True)
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: deepwork-mask\nVersion: 0\n")
    (record / "entry_points.txt").write_text("\n".join(lines))


def installer() -> list[str]:
    options = ["install", "--quiet", "--disable-pip-version-check", "--no-input", "--retries=2"]
    if "pip" in installed([str(own_folder())]) or (is_layered() and importlib.util.find_spec("pip")):
        return [PYTHON, "-m", "pip", *options]
    if shutil.which("uv"):
        return ["uv", "pip", "install", "--quiet", "--python", PYTHON]
    if importlib.util.find_spec("ensurepip") and run(PYTHON, "-m", "ensurepip"):
        return [PYTHON, "-m", "pip", *options]
    print("This Python has no pip. Install pip or uv to have dependencies installed.", flush=True)
    return []


def install(*requirements: str) -> bool:
    words = [word for requirement in requirements for word in arguments(requirement)]
    return not words or (bool(program := installer()) and run(*program, *words))


def own_distribution() -> importlib.metadata.Distribution | None:
    for distribution in installed([str(own_folder())]).values():
        origin = json.loads(distribution.read_text("direct_url.json") or "{}")
        if at(origin, "dir_info", "editable") and origin["url"] == HERE.as_uri():
            return distribution
    return None


def install_project(manifest: Any) -> None:
    is_package = os.path.exists("setup.py") or "[options" in read("setup.cfg") or "project" in manifest
    is_package |= "build-system" in manifest and at(manifest, "tool", "poetry", "package-mode") is not False
    # The second way needs no network, but the outer environment must have the build tools.
    ways = [["--no-deps", "-e ."], ["--no-deps", "--no-build-isolation", "-e ."]]
    if is_package and not own_distribution() and not any(install(*way) for way in ways):
        print("The project cannot be installed, so its code is imported from where it lies.", flush=True)
        unmet.append("the project itself")
        # In front, since a dependency may bring a release of the project along.
        folder = str(HERE / "src" if os.path.isdir("src") else HERE)
        (own_folder() / "project.pth").write_text(f"import sys; sys.path.insert(0, {folder!a})\n")


def project_requirements(manifest: Any, extras: list[str]) -> tuple[list[str], list[str]]:
    """What its code needs, and what its extras for tests add. Only a build tells that of `setup.py`."""
    project = own_distribution()
    if project is None:
        optional = at(manifest, "project", "optional-dependencies")
        needed = texts(at(manifest, "project", "dependencies")) + poetry_groups(manifest).get("main", [])
        return needed, [line for name in for_tests(optional) + extras for line in texts(at(optional, name))]
    needed = [line for line in project.requires or [] if not re.search(r";.*\bextra\b", line)]
    extras = for_tests(project.metadata.get_all("Provides-Extra") or []) + extras
    # With the version, an extra is never taken from a namesake in the index.
    return needed, [f"{project.metadata['Name']}[{extra}]=={project.version}" for extra in extras]


def install_singly(needed: list[str], wanted: list[str]) -> None:
    """For lists that conflict, name something that does not build here, or cannot be reached."""
    # Without them, a private package's name would be looked up in the public index.
    indexes = index_options(needed + wanted)
    for requirement in needed + wanted:
        if install(*indexes, requirement):
            continue
        unmet.append(requirement.replace(f"{HERE}/", "").replace("'", ""))
        for line in lacking([requirement]) if requirement.startswith("-") else []:
            if not install(*indexes, line):
                unmet.append(line)


def install_with_pip(manifest: Any, tools: list[str]) -> list[str]:
    """Returns what the tests cannot do without."""
    create()
    if has_other_index(manifest):
        print("pip does not know this project's own index, so nothing is downloaded.", flush=True)
        os.environ.update(PIP_NO_INDEX="1", UV_OFFLINE="1")
    install_project(manifest)
    tox, was_installed = tox_settings(manifest), own_distribution() is not None
    needed, extras = project_requirements(manifest, tox["extras"])
    needed += lists(FOR_CODE)
    wanted = list(dict.fromkeys(extras + test_requirements(manifest, tox) + tools))
    if not was_installed and at(manifest, "project", "name"):
        # The index may have a stranger's package of that name.
        wanted = [line for line in wanted if name_of(line) != normal(manifest["project"]["name"])]
    if not install(*needed, *wanted):
        unmet.append("all requirements together")
        install_singly(needed, wanted)
    # A list may have replaced it by a copy or a release.
    if was_installed:
        install_project(manifest)
    return needed


def install_with_poetry(manifest: Any) -> bool:
    extras = [*at(manifest, "project", "optional-dependencies"), *at(manifest, "tool", "poetry", "extras")]
    groups = [*at(manifest, "tool", "poetry", "group"), *at(manifest, "dependency-groups")]
    options = [f"--extras={name}" for name in for_tests(extras)] + [f"--with={name}" for name in for_tests(groups)]
    words = ["poetry", "install", "--no-interaction", *options]
    # With an empty prefix, Poetry does not take an active conda environment for the project's.
    if not shutil.which("poetry") or not run(*words, CONDA_PREFIX="", POETRY_VIRTUALENVS_CREATE="true"):
        shutil.rmtree(VENV, ignore_errors=True)
        unmet.append("what `poetry install` calls for")
        return False
    lay_over_outer()
    return True


def has_most_outside(needed: list[str]) -> bool:
    """A Python that has most of them is where the user works on this project, without the rest."""
    names = {name_of(line) for requirement in needed for line in flatten(requirement)} - {""}
    return 2 * len(names & set(installed(outer_folders()))) > len(names)


def main(words: list[str]) -> None:
    manifest = read_toml("pyproject.toml")
    # Only pytest must run inside the environment.
    tools = [word for word in words if word == "pytest" or not (word.startswith("-") or shutil.which(word))]
    missing = []
    if "--empty" in words:
        create()
    elif "--poetry" in words and install_with_poetry(manifest):
        install(*lacking(tools))
    else:
        needed = install_with_pip(manifest, tools)
        missing = [] if has_most_outside(needed) else lacking(needed)
    (VENV / "deepwork-unmet.txt").write_text("".join(f"{line}\n" for line in unmet), "utf-8")
    add_outer_programs()
    mask_unfit_plugins()
    missing += lacking(tool for tool in tools if tool == "pytest")
    if missing:
        sys.exit(f"These could not be installed, and {sys.executable} does not have them: {', '.join(missing)}")


if __name__ == "__main__":
    main(sys.argv[1:])
