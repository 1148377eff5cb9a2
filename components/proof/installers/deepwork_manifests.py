"""Reads what the project in the current folder needs, as lines of a requirements file."""

from __future__ import annotations

import configparser
import contextlib
import importlib
import re
import shlex
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

HERE = Path.cwd()
FOR_TESTS = re.compile(r"(.*[-_])?(test|tests|testing|pytest)([-_].*)?")
FOR_DEVELOPMENT = re.compile(r"dev|devel|develop|development|ci|local")
FOR_CODE = re.compile(r"|base|main|common")


def read(path: str | Path) -> str:
    data = Path(path).read_bytes() if Path(path).is_file() else b""
    # PowerShell's `pip freeze >` writes UTF-16.
    return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", "replace")


def read_toml(path: str) -> Any:
    for parser in ("tomllib", "tomli", "pip._vendor.tomli"):
        try:
            return importlib.import_module(parser).loads(read(path))
        except ImportError:
            continue
        except ValueError as error:
            sys.exit(f"{path} is no valid TOML: {error}")
    return {}


def at(table: Any, *keys: str) -> Any:
    for key in keys:
        table = table.get(key, {}) if isinstance(table, dict) else {}
    return table


def texts(items: Iterable[object]) -> list[str]:
    return [item for item in items if isinstance(item, str)]


def normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def name_of(requirement: str) -> str:
    """Empty for a path, a URL, an option, and what only some platforms need."""
    found = re.fullmatch(r"(\w[\w.-]*) *([\[(<>=!~@][^;]*)?", requirement)
    return normal(found[1]) if found and not found[1].endswith((".whl", ".gz", ".zip")) else ""


def for_tests(names: Iterable[str]) -> list[str]:
    """Of extras or groups, the tests' own, or else those for development."""
    names = list(names)
    own = [name for name in names if normal(name) in ("test", "tests", "testing")]
    return own or list(filter(FOR_DEVELOPMENT.fullmatch, names)) or list(filter(FOR_TESTS.fullmatch, names))


def lists(purpose: re.Pattern[str]) -> list[str]:
    """Files such as `requirements-dev.txt`, `dev-requirements.txt` and `requirements/dev.txt`."""
    paths = sorted({*HERE.glob("*requirements*.txt"), *HERE.glob("requirements/*.txt")})
    paths = [path for path in paths if purpose.fullmatch(re.sub(r"[-_.]?requirements[-_.]?", "", path.stem))]
    # Such as `test-min.txt` beside `test.txt`, which would conflict.
    shortest = [path for path in paths if not any(it != path and it.stem in path.stem for it in paths)]
    paths = shortest or paths
    if purpose is FOR_TESTS:
        paths += [*HERE.glob("test/requirements.txt"), *HERE.glob("tests/requirements.txt")]
    return [f"-r {shlex.quote(str(path))}" for path in paths]


def arguments(requirement: str) -> list[str]:
    """A line of a list, as words for pip."""
    option = re.fullmatch(r"(-[rce]) *(.*)", requirement)
    if option:
        return [option[1], *shlex.split(option[2])]
    return shlex.split(requirement) if requirement.startswith("-") else [requirement]


def flatten(requirement: str, folder: Path = HERE, seen: tuple[Path, ...] = ()) -> Iterator[str]:
    """The requirement, or all that the list which it names holds."""
    included = re.fullmatch(r"(?:-r|--requirement)[ =]*(.+)", requirement)
    if not included:
        yield requirement
    elif (path := (folder / " ".join(shlex.split(included[1]))).resolve()) not in seen:
        for line in re.sub(r"\\\r?\n", " ", read(path)).splitlines():
            if line := re.sub(r"(^|\s)(#|--hash).*", "", line).strip():
                yield from flatten(line, path.parent, (*seen, path))


def index_options(requirements: list[str]) -> list[str]:
    """The lines of these lists that say where packages come from."""
    option = re.compile(r"-[if]|--(index-url|extra-index-url|no-index|find-links|trusted-host)")
    return [line for requirement in requirements for line in flatten(requirement) if option.match(line)]


def has_other_index(manifest: Any) -> bool:
    """Whether another tool's settings name one. In the public index, its names may be a stranger's."""
    in_tox = re.search(r"PIP_\w*INDEX_URL|indexserver|install_command.*(index-url| -i)", read("tox.ini"))
    return bool(in_tox or any(at(manifest, "tool", tool, "source") for tool in ("poetry", "pdm")))


def tox_settings(manifest: Any) -> dict[str, list[str]]:
    """What every environment of tox gets, without the lines that are for some only."""
    base = at(read_toml("tox.toml") or at(manifest, "tool", "tox"), "env_run_base")
    ini = configparser.ConfigParser(interpolation=None, strict=False)
    with contextlib.suppress(configparser.Error):
        ini.read_string(read("tox.ini") or "".join(texts([at(manifest, "tool", "tox", "legacy_tox_ini")])))
    settings = {}
    for key in ("deps", "extras", "dependency_groups"):
        lines = texts(at(base, key)) or ini.get("testenv", key, fallback="").splitlines()
        lines = [re.sub(r"\{tox_?(inidir|root)\}", ".", line.split(" #")[0]).replace("{/}", "/") for line in lines]
        # With `pytz: pytz`, an environment only chooses whether tests that need the package run.
        lines = [re.sub(r"^([\w.-]+): (?=\1\b)", "", line) for line in lines]
        lines = [line.strip() for line in lines if line and not re.match(r"[\w!{},. -]+: |.*\{", line)]
        settings[key] = lines if key == "deps" else " ".join(lines).replace(",", " ").split()
    return settings


def group(groups: Any, name: str, seen: tuple[str, ...] = ()) -> Iterator[str]:
    for item in () if name in seen else at(groups, normal(name)):
        if isinstance(item, str):
            yield item
        else:
            yield from group(groups, str(at(item, "include-group")), (*seen, name))


def poetry_groups(manifest: Any) -> dict[str, list[str]]:
    """Only their names, since pip cannot read Poetry's versions."""
    poetry = at(manifest, "tool", "poetry")
    tables = {name: at(table, "dependencies") for name, table in at(poetry, "group").items()}
    tables = {"main": at(poetry, "dependencies"), "dev": at(poetry, "dev-dependencies"), **tables}
    plain = {"version", "extras"}
    return {
        title: [name for name, it in table.items() if name != "python" and (isinstance(it, str) or set(it) <= plain)]
        for title, table in tables.items()
        if table
    }


def test_requirements(manifest: Any, tox: dict[str, list[str]]) -> list[str]:
    # tox installs nothing else, so its list is whole. A wider one may hold plugins that no longer load.
    found = (tox["deps"] or lists(FOR_DEVELOPMENT)) + lists(FOR_TESTS)
    for table in (at(manifest, "tool", "pdm", "dev-dependencies"), at(manifest, "dependency-groups")):
        groups = {normal(name): items for name, items in table.items()}
        found += [item for name in for_tests(groups) + tox["dependency_groups"] for item in group(groups, name)]
    poetry = poetry_groups(manifest)
    found += [item for name in for_tests(poetry) for item in poetry[name]]
    hatch = at(manifest, "tool", "hatch", "envs")
    for name in for_tests(hatch) or ["default"]:
        found += texts([*at(hatch, name, "dependencies"), *at(hatch, name, "extra-dependencies")])
    return found
