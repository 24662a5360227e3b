"""An attempt's log: written to a local file, and stored from there in the background."""

import hashlib
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from crossfarm.sources.addresses import without_credentials
from crossfarm.store.blobs import MissingBlob
from crossfarm.store.logs import PAGE_BYTES, Logs, log_artifact
from crossfarm.store.records import Artifact, Build, Progress

_PROGRESS = re.compile(rb"[\r\n]\[(?:([0-9]{1,8})/([0-9]{1,8})| {0,2}([0-9]{1,3})%)\]")
_TAIL_BYTES = 8192
_BYTES_PER_ROUND = 16 * PAGE_BYTES


class Transcript:
    def __init__(self, path: Path, file: BinaryIO, logs: Logs, build: Build) -> None:
        self.path, self._file, self._logs, self._build = path, file, logs, build
        self.size = self.lines = self.published = 0
        self.start = self.earlier_lines = 0
        """Where this attempt's own part begins, in bytes and in lines."""
        self._digest = hashlib.sha256()
        self._tail = b"\n"
        self._publishing = threading.Lock()

    def continue_earlier_attempts(self) -> None:
        """One log runs through all attempts, so that a reader's offset stays good."""
        with suppress(MissingBlob):
            for chunk in self._logs.read(self._build):
                self._append(chunk)
        self._append(b" " * (self._build.log_size - self.size))
        self.start, self.earlier_lines = self.size, self.lines

    def write(self, chunk: bytes) -> None:
        self._append(chunk)
        self._tail = (self._tail + chunk)[-_TAIL_BYTES:]

    def _append(self, chunk: bytes) -> None:
        self._file.write(chunk)
        self._file.flush()
        self._digest.update(chunk)
        self.size += len(chunk)
        self.lines += chunk.count(b"\n")

    def line(self, text: str) -> None:
        """A line of the farm's own."""
        fresh_line = b"" if self._tail.endswith(b"\n") else b"\n"
        self.write(fresh_line + without_credentials(text).encode(errors="replace") + b"\n")

    def progress(self) -> Progress | None:
        """From Ninja's latest count or make's latest percentage."""
        if not (found := _PROGRESS.findall(self._tail)):
            return None
        done, total, percent = found[-1]
        return Progress(done=int(done or percent), total=int(total or 100))

    def publish_some(self) -> bool:
        """Whether there was anything to store."""
        with self._publishing:
            end = min(self.size, self.published + _BYTES_PER_ROUND)
            if end == self.published:
                return False
            with self.path.open("rb") as file:
                self._logs.publish(self._build, file, self.published, end)
            self.published = end
            return True

    def publish_all(self) -> Artifact:
        while self.publish_some():
            pass
        return log_artifact(self.size, self._digest.hexdigest())


@contextmanager
def open_transcript(path: Path, logs: Logs, build: Build) -> Iterator[Transcript]:
    with path.open("wb") as file:
        yield Transcript(path, file, logs, build)
