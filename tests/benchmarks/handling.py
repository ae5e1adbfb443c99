"""How the screen answers keys, and how it bears a flood of calls."""

import multiprocessing
import random
import re
import statistics
import time
from contextlib import contextmanager
from functools import cache

from tests.benchmarks.logs import Transcript
from tests.benchmarks.rig import BIN, CALLS, NEWEST, Row, final_count
from tests.benchmarks.terminal import COLUMNS, Terminal, plain

CALLS_A_SECOND = 2000
_PRESSES = 150
_SOAK_CALLS = 72_000  # an hour at 20 calls a second
_WARM_UP_CALLS = 4000
_CURSOR_ROW = re.compile(r"▌(.*?)(?:│|\n|\x1b\[\d+;\d+H)".encode())
_MOMENT = re.compile(rb"as at call ([\d,]+) ")


class Cursor:
    """Times a key until the cursor is on another row. Other redraws, such as a progress bar's, do not count."""

    def __init__(self, terminal):
        self._terminal, self._row = terminal, None
        self._earlier = b""

    def saw(self, text):
        """Since the key before the last."""
        return text.encode() in self._earlier + self._terminal.output

    def press(self):
        terminal = self._terminal
        terminal.rest(random.uniform(0.03, 0.09))
        before = self._row = _last_row(terminal.output) or self._row
        self._earlier = bytes(terminal.output)
        terminal.forget()
        start = terminal.type("k")
        return terminal.until(lambda output: _last_row(output) not in (None, before), "the cursor") - start


def _last_row(output):
    """The start of the cursor's row, without the call's number, which appears once the history is in."""
    rows = _CURSOR_ROW.findall(output)
    return " ".join(re.sub(r"^\s*(·|\d+) ", "", plain(rows[-1])).split())[:40] if rows else None


def keys(rig):
    idle, usual = _slow_end(_idle_presses(rig)), statistics.median(_idle_presses(rig))
    yield Row("Key until redraw, idle, 95th percentile", idle, "ms")
    delays = []
    while len(delays) < _PRESSES:
        with rig.view(rig.log()) as terminal:
            terminal.see(NEWEST)
            cursor = Cursor(terminal)
            while not cursor.saw(final_count(CALLS)):
                delays.append(cursor.press())
    yield Row("The same while loading", _slow_end(delays), "ms", 3, idle, "idle")
    yield Row("Its median", statistics.median(delays), "ms", None, usual, "idle")
    log, calls = rig.copy(), 10 * CALLS_A_SECOND
    with rig.view(log) as terminal:
        terminal.see(final_count(CALLS))
        cursor, delays = Cursor(terminal), []
        with _flood(log, Transcript(seed=1), calls) as writer:
            while writer.is_alive():
                delays.append(cursor.press())
        if not cursor.saw(final_count(CALLS + calls)):
            terminal.see(final_count(CALLS + calls))
    measure = f"The same while {CALLS_A_SECOND:,} calls a second arrive, none dropped"
    yield Row(measure, _slow_end(delays), "ms", 4, idle, "idle")
    yield Row("Its median", statistics.median(delays), "ms", None, usual, "idle")


def seek(rig):
    """A click on the timeline, until both the list and the ladder show that moment."""
    delays, moment = [], None
    with Terminal([BIN / "handrail", "replay", rig.log()], rig.environment) as terminal:
        terminal.see(final_count(CALLS))
        terminal.settle()
        for column in random.sample(range(3, COLUMNS - 3), 100):
            terminal.rest(random.uniform(0.1, 0.2))
            moment = (_MOMENT.findall(terminal.output) or [moment])[-1]
            terminal.forget()
            start = terminal.type(f"\x1b[<0;{column};2M\x1b[<0;{column};2m")
            terminal.until(lambda output, before=moment: set(_MOMENT.findall(output)) - {before}, "the moment")
            delays.append(terminal.until(_last_row, "the cursor") - start)
    idle = _idle_presses(rig)
    yield Row("Seeking in a replay, 95th percentile", _slow_end(delays), "ms", 3, _slow_end(idle), "idle key")
    yield Row("The same, median", statistics.median(delays), "ms", 3, statistics.median(idle), "idle key")


def soak(rig):
    transcript = Transcript(seed=2)
    log = transcript.write(rig.folder / "soak.jsonl", 10)
    sizes = []
    with rig.view(log) as terminal:
        terminal.see(final_count(10))
        for calls in (_WARM_UP_CALLS, _SOAK_CALLS):
            with _flood(log, transcript, calls) as writer:
                peak = 0
                while writer.is_alive():
                    terminal.forget()
                    terminal.rest(0.5)
                    peak = max(peak, terminal.memory())
            terminal.see(final_count(transcript.calls))
            sizes.append(max(peak, terminal.memory()))
    yield Row(f"Soak of {_SOAK_CALLS:,} calls: most memory", sizes[1], "MB", 1.5, rig.loaded["toolong"][0], "toolong")
    yield Row("Soak: memory for each call", (sizes[1] - sizes[0]) / _SOAK_CALLS, "B", 200)


@cache
def _idle_presses(rig):
    with rig.view(rig.log()) as terminal:
        terminal.see(final_count(CALLS))
        terminal.settle()
        cursor = Cursor(terminal)
        return [cursor.press() for _ in range(_PRESSES)]


def _slow_end(delays):
    return statistics.quantiles(delays, n=20)[-1]


@contextmanager
def _flood(log, transcript, calls):
    """Another process appends the calls, one write each."""
    writer = multiprocessing.get_context("fork").Process(
        target=_write_paced, args=(log, [transcript.call() for _ in range(calls)]), daemon=True
    )
    writer.start()
    yield writer
    writer.join()


def _write_paced(log, calls):
    start = time.perf_counter()
    with open(log, "ab", buffering=0) as file:
        for number, lines in enumerate(calls):
            if (early := start + number / CALLS_A_SECOND - time.perf_counter()) > 0:
                time.sleep(early)
            file.write(lines)
