"""Leads the editable installs of the user's checkout to the worktree.

Python imports this file as `sitecustomize`, once it has read the `.pth` files. Without a sandbox
the checkout is in sight, and would supply a module that a ticket has removed.
"""

from __future__ import annotations

import importlib.machinery
import importlib.util
import json
import os
import sys

HERE = os.path.dirname(__file__)


def redirect(moves: dict[str, str]) -> None:
    left = set(map(os.path.normpath, moves))
    sys.path[:] = [folder for folder in sys.path if folder not in left]
    for name, module in list(sys.modules.items()):
        # A finder of setuptools.
        if name.startswith("__editable__"):
            mapping = getattr(module, "MAPPING", {})
            mapping.update({package: moves.get(place, place) for package, place in mapping.items()})
            for places in getattr(module, "NAMESPACES", {}).values():
                places[:] = [moves.get(place, place) for place in places]


def load_hidden_sitecustomize() -> None:
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", sys.path[sys.path.index(HERE) + 1 :])
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


with open(os.path.join(HERE, "moves.json"), encoding="utf-8") as file:
    redirect(json.load(file))
load_hidden_sitecustomize()
