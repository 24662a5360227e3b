"""How much an archive may cost."""

from dataclasses import dataclass
from typing import BinaryIO

from crossfarm.errors import FarmError, TooLarge
from crossfarm.messages import Message
from crossfarm.quantities import MIB


@dataclass(frozen=True)
class ArchiveLimits:
    members: int
    unpacked_bytes: int


class Allowance:
    """What is left of the limits. Archives nested in one another share one."""

    def __init__(self, limits: ArchiveLimits) -> None:
        self.limits = limits
        self._members = 0
        self._bytes = 0

    def count_member(self) -> None:
        self._members += 1
        if self._members > self.limits.members:
            raise self.too_many_members()

    def count_bytes(self, size: int) -> None:
        self.check_room(size)
        self._bytes += size

    def check_room(self, size: int) -> None:
        """Refuses a member by its declared size, before the time goes into unpacking it."""
        if self._bytes + size > self.limits.unpacked_bytes:
            raise TooLarge(
                Message(
                    "The archive unpacks to more than {limit} MiB, which is the limit.",
                    limit=f"{self.limits.unpacked_bytes / MIB:g}",
                )
            )

    def too_many_members(self) -> TooLarge:
        return TooLarge(
            Message(
                "The archive has more than {limit} members, which is the limit.",
                limit=self.limits.members,
            )
        )


class ShortReads:
    """Refuses a long read: zipfile and tarfile load an index or header of any declared size."""

    def __init__(self, file: BinaryIO, longest: int, refusal: FarmError) -> None:
        self._file, self._longest, self._refusal = file, longest, refusal
        self.seek, self.tell, self.seekable = file.seek, file.tell, file.seekable

    def read(self, size: int = -1) -> bytes:
        if size > self._longest:
            raise self._refusal
        return self._file.read(size if size >= 0 else self._longest)
