"""Which calls wait for something, by the patterns in `ladder.waits`: `TOOL` or `TOOL(COMMAND)`, both globs."""

from __future__ import annotations

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

_LONGEST_COMMAND = 10_000


def shell_command(args: object) -> str | None:
    """The command line in a call's arguments, under the names that agents give it."""
    if isinstance(args, dict):
        args = args.get("command") or args.get("cmd") or args.get("keystrokes")
    if args is None or isinstance(args, str):
        return args
    if isinstance(args, list) and args and all(isinstance(word, str) for word in args):
        return str(args[-1]) if len(args) == 3 and args[1] in ("-c", "-lc") else " ".join(args)
    return None


def matches(name: str, glob: str) -> bool:
    """A glob match that compiles no pattern for the usual cases: a plain name, or one that ends in a star."""
    stem = glob.removesuffix("*")
    if "*" in stem or "?" in stem or "[" in stem:
        return fnmatchcase(name, glob)
    return name == glob if stem == glob else name.startswith(stem)


class Waits:
    def __init__(self, patterns: Sequence[str]) -> None:
        self._patterns = [pattern.removesuffix(")").partition("(")[::2] for pattern in patterns]
        # By tool: whether it always waits, and the commands that do, each with the text that its glob starts with.
        self._by_tool: dict[str, tuple[bool, list[tuple[str, str]]]] = {}

    def include(self, tool: str, args: object) -> bool:
        always, wanted = self._by_tool.get(tool) or self._work_out(tool)
        if always or not (line := shell_command(args)):
            return always
        for glob, literal in wanted:
            if literal in line:
                commands = re.split(r"[;&|\n()`'\"]|\b(?:do|then|else)\s", line[:_LONGEST_COMMAND])
                if any(matches(command.strip(), glob) for command in commands):
                    return True
        return False

    def _work_out(self, tool: str) -> tuple[bool, list[tuple[str, str]]]:
        globs = [glob for name, glob in self._patterns if matches(tool, name)]
        always = any(not glob.strip("*") for glob in globs)
        self._by_tool[tool] = always, [(glob, re.split(r"[*?\[]", glob)[0]) for glob in globs]
        return self._by_tool[tool]
