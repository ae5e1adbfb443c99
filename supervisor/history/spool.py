"""A session's events on disk, by number.

Logs are rewritten, piped, compressed and spread over several files, so what the screen shows is read back from this
private copy rather than from them. The file has no name and goes when the process does.
"""

from __future__ import annotations

import marshal
import os
import tempfile
import weakref
from array import array
from collections.abc import Iterator

from handrail.supervisor.events import CODES, KINDS, Event

_BUFFER_BYTES = 256 * 1024
_EVENTS_PER_READ = 64


def scratch_file() -> int:
    with tempfile.TemporaryFile(prefix="handrail-") as file:
        return os.dup(file.fileno())


class Spool:
    def __init__(self, fd: int | None = None) -> None:
        self._offsets = array("Q", [0])
        self._buffer = bytearray()
        self.own(scratch_file() if fd is None else fd)

    def own(self, fd: int) -> None:
        """Take over the file, also after being unpickled in the process that lent it."""
        self._fd = fd
        weakref.finalize(self, os.close, fd)

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def append(self, event: Event) -> None:
        data = marshal.dumps((CODES[type(event)], vars(event)))
        self._buffer += data
        self._offsets.append(self._offsets[-1] + len(data))
        if len(self._buffer) > _BUFFER_BYTES:
            self.flush()

    def flush(self) -> None:
        while self._buffer:
            del self._buffer[: os.pwrite(self._fd, self._buffer, self._offsets[-1] - len(self._buffer))]

    def __getitem__(self, number: int) -> Event:
        return next(self.events(number, number + 1))

    def events(self, start: int, stop: int) -> Iterator[Event]:
        self.flush()
        offsets = self._offsets
        for first in range(start, stop, _EVENTS_PER_READ):
            last, base = min(first + _EVENTS_PER_READ, stop), offsets[first]
            data = memoryview(os.pread(self._fd, offsets[last] - base, base))
            for number in range(first, last):
                code, fields = marshal.loads(data[offsets[number] - base :])
                yield KINDS[code](**fields)
