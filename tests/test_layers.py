"""Imports point one way."""

import ast
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
# From the bottom up. A module imports from its own layer and from those below it.
LAYERS = [
    ("record", "errors", "events", "codec", "packing"),
    ("rules",),
    ("settings", "control", "state", "snapshot", "rendering", "liveness", "paths", "config"),
    ("journal", "checkpoint", "readers"),
    ("ledger", "decision", "results", "gate", "orders"),
    (),  # all else in supervisor/
    ("attach", "trials"),
]


def layer(module):
    package, _, name = module.removeprefix("handrail.").partition(".")
    if package != "supervisor":
        return len(LAYERS)
    return next((place for place, names in enumerate(LAYERS) if name.split(".")[0] in names), LAYERS.index(()))


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_the_core_imports_only_downwards_and_no_screen_library():
    wrong = []
    for path in sorted(set((ROOT / "supervisor").rglob("*.py")) - {ROOT / "supervisor/__init__.py"}):
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts)
        for name in imports(path):
            if name.startswith(("textual", "rich")) or (name.startswith("handrail") and layer(name) > layer(module)):
                wrong.append(f"{module} imports {name}")
    assert wrong == []


def test_a_hook_imports_nothing_heavy():
    script = "import orjson, sys; known = set(sys.modules); import handrail.supervisor.attach.generic; "
    script += "print(*set(sys.modules) - known)"
    added = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "handrail.supervisor.gate" in added
    assert not {"typing", "pathlib", "tomllib", "psutil", "asyncio", "threading"} & set(added)
