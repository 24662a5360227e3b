"""Bounds-checked reading of a file whose offsets and sizes cannot be trusted."""

import os
from dataclasses import dataclass
from struct import Struct
from typing import Any, BinaryIO, Self

from crossfarm.quantities import MIB

MAX_TABLE_BYTES = 64 * MIB


class Damaged(Exception):
    """The file contradicts itself, or ends too soon."""


@dataclass(frozen=True)
class Window:
    """A range of an open file: all of it, or one member of a static library."""

    file: BinaryIO
    start: int
    size: int

    @classmethod
    def over(cls, file: BinaryIO) -> Self:
        return cls(file, 0, file.seek(0, os.SEEK_END))

    def part(self, offset: int, size: int) -> "Window":
        if offset + size > self.size:
            raise Damaged
        return Window(self.file, self.start + offset, size)

    def head(self, size: int) -> bytes:
        return self.read(0, min(size, self.size))

    def read(self, offset: int, size: int) -> bytes:
        if offset + size > self.size or size > MAX_TABLE_BYTES:
            raise Damaged
        self.file.seek(self.start + offset)
        return self.file.read(size)

    def record(self, layout: Struct, offset: int) -> tuple[Any, ...]:
        return layout.unpack(self.read(offset, layout.size))

    def table(self, layout: Struct, offset: int, count: int) -> list[tuple[Any, ...]]:
        return list(layout.iter_unpack(self.read(offset, count * layout.size))) if count else []


def text_at(strings: bytes, offset: int, longest: int = 256) -> str:
    """An entry of a string table, cut short so that overlapping entries cannot fill the memory."""
    if offset > len(strings):
        raise Damaged
    end = strings.find(b"\0", offset, offset + longest)
    return strings[offset : end if end >= 0 else offset + longest].decode(errors="replace")
