"""What every measure needs: the programs, a throwaway home, the logs, and a way to state a result."""

import random
import shutil
import statistics
import string
import subprocess
import sys
import time
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from tests.benchmarks.logs import Transcript
from tests.benchmarks.terminal import Terminal

CALLS = 100_000
BIN = Path(sys.executable).parent
NEWEST = "thenewestcall"
_UNITS = {"s": (1, 2), "ms": (1e3, 1), "µs": (1e6, 1), "MB": (1e-6, 0), "B": (1, 0), "%": (100, 1)}


class Row(NamedTuple):
    """`limit` bounds the ratio to `base` or, without a base, the value itself."""

    measure: str
    value: float
    unit: str
    limit: float | None = None
    base: float | None = None
    base_name: str = ""
    others: dict = {}

    @property
    def met(self):
        return self.limit is None or self.value / (self.base or 1) <= self.limit

    def __str__(self):
        beside = {self.base_name: self.base} if self.base else {}
        beside = ", ".join(f"{name} {self._amount(value)}" for name, value in (beside | self.others).items())
        ratio = f"{self.value / self.base:.2f}×" if self.base else ""
        target = "" if self.limit is None else f"≤ {self.limit:g}×" if self.base else f"≤ {self._amount(self.limit)}"
        verdict = "" if self.limit is None else "met" if self.met else "**missed**"
        return f"| {self.measure} | {self._amount(self.value)} | {beside} | {ratio} | {target} | {verdict} |"

    def _amount(self, value):
        scale, digits = _UNITS[self.unit]
        return f"{value * scale:.{digits}f}{'' if self.unit == '%' else ' '}{self.unit}"


class Rig:
    def __init__(self, folder, toolong):
        self.folder = folder
        self.viewers = {"Handrail": [BIN / "handrail", "watch"], "toolong": [toolong]}
        if lnav := shutil.which("lnav"):
            self.viewers["lnav"] = [lnav]
        self.environment = self.home("home")

    def home(self, name):
        home = self.folder / name
        home.mkdir()
        terminal = {"TERM": "xterm-256color", "COLORTERM": "truecolor", "LANG": "C.UTF-8"}
        return {"HOME": str(home), "TMPDIR": str(self.folder), "PATH": f"{BIN}:/usr/bin:/bin", **terminal}

    def log(self, calls=CALLS):
        path, transcript = self.folder / f"{calls}.jsonl", Transcript()
        if not path.exists():
            with open(transcript.write(path, calls - 1), "ab") as file:
                file.write(transcript.call(NEWEST))
        return path

    def copy(self, calls=CALLS):
        """A log that may be appended to."""
        return Path(shutil.copy(self.log(calls), self.folder / "growing.jsonl"))

    def view(self, log, viewer="Handrail"):
        return Terminal([*self.viewers[viewer], log], self.environment)

    def seconds(self, *command, input=b""):
        """How long a command takes, from outside."""
        start = time.perf_counter()
        done = subprocess.run(command, input=input, capture_output=True, env=self.environment, cwd=self.folder)
        elapsed = time.perf_counter() - start
        if done.returncode or done.stderr:
            raise RuntimeError(f"{command} ended with status {done.returncode}: {done.stderr.decode()}")
        return elapsed

    @cached_property
    def loaded(self):
        """Each viewer's memory and idle share of a core, once it has all of the large log."""
        figures = {}
        for viewer in self.viewers:
            with self.view(self.log(), viewer) as terminal:
                terminal.see(final_count(CALLS) if viewer == "Handrail" else NEWEST)
                terminal.settle()
                share = terminal.cpu_share(10 if viewer == "Handrail" else 4)
                figures[viewer] = terminal.memory(), share
        return figures


def final_count(calls):
    """What Handrail's header says once it has every call. Until then a `+` follows the number."""
    return f"{calls:,} calls"


def new_marker():
    """Only letters, so that no viewer colours a part of it differently."""
    return "".join(random.choices(string.ascii_lowercase, k=12))


def in_turn(rounds, *jobs, pick=statistics.median):
    """One time for each job. They take turns, so that a change in the machine's speed hits them alike."""
    return [pick(times) for times in zip(*([job() for job in jobs] for _ in range(rounds)), strict=True)]


def against_toolong(measure, figures, unit, limit):
    others = {name: value for name, value in figures.items() if name not in ("Handrail", "toolong")}
    return Row(measure, figures["Handrail"], unit, limit, figures["toolong"], "toolong", others)
