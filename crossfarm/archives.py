"""Bounded reading of other people's zip and tar files. Nothing is ever unpacked by its name."""

import bz2
import gzip
import lzma
import stat
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import IO, BinaryIO, cast

from crossfarm.errors import FarmError, Refused, TooLarge
from crossfarm.messages import Message, shown
from crossfarm.quantities import MIB

_CHUNK_BYTES = 32 * 1024
_IN_MEMORY_BYTES = 8 * MIB
_LINK_BYTES = 4096
_INDEX_BYTES_PER_MEMBER = 512
_ZIP_MAGICS = (b"PK\x03\x04", b"PK\x05\x06")
_DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    struct.error,
    EOFError,
    IndexError,
    NotImplementedError,
    OSError,
    OverflowError,
    RecursionError,
    ValueError,
)
"""What the standard library's readers raise on a damaged archive."""


@dataclass(frozen=True)
class ArchiveLimits:
    members: int
    unpacked_bytes: int


@dataclass(frozen=True)
class Link:
    """A symbolic or hard link. A hard link's target is named from the top of the archive."""

    target: str
    hard: bool = False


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


def is_archive(file: BinaryIO) -> bool:
    """Whether the file begins as a zip or a tar does. It is left at its start."""
    try:
        if _is_zip(file):
            return True
        return _decompressed(file).read(tarfile.BLOCKSIZE)[257:262] == b"ustar"
    except _DAMAGE:
        # Compressed, and cut short before its first block: `members` will say so.
        return True
    finally:
        file.seek(0)


def members(
    file: BinaryIO, limits: ArchiveLimits, *, field: str = "file"
) -> Iterator[tuple[str, BinaryIO]]:
    """Each regular file's name and content. A stream is seekable, and open until the next."""
    for name, content in entries(file, Allowance(limits), field=field):
        if not isinstance(content, Link):
            yield name, content


def entries(
    file: BinaryIO, allowance: Allowance, *, field: str = "file"
) -> Iterator[tuple[str, BinaryIO | Link]]:
    """As `members`, with the links too. Names are the archive's own, so never use one as a path."""
    if not is_archive(file):
        raise Refused.because(field, Message("The file is not a zip or tar archive."))
    found = _zip_entries if _is_zip(file) else _tar_entries
    for name, source in _refusing_damage(found(file, allowance, field), field):
        name = name.removeprefix("./")
        if isinstance(source, Link):
            yield name, source
            continue
        with SpooledTemporaryFile(_IN_MEMORY_BYTES) as copy:
            while chunk := _next_chunk(source, field):
                allowance.count_bytes(len(chunk))
                copy.write(chunk)
            copy.seek(0)
            yield name, cast(BinaryIO, copy)


_Entries = Iterator[tuple[str, IO[bytes] | Link]]


def _damaged(field: str) -> Refused:
    return Refused.because(
        field, Message("The archive is truncated or damaged. Download or pack it again.")
    )


@contextmanager
def _damage_refused(field: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise _damaged(field) from error


# Only reading is guarded, so that a full disk under the copy is not blamed on the archive.
def _refusing_damage(found: _Entries, field: str) -> _Entries:
    with _damage_refused(field):
        yield from found


def _next_chunk(source: IO[bytes], field: str) -> bytes:
    with _damage_refused(field):
        return source.read(_CHUNK_BYTES)


def _is_zip(file: BinaryIO) -> bool:
    file.seek(0)
    return file.read(4) in _ZIP_MAGICS


def _decompressed(file: BinaryIO) -> BinaryIO:
    file.seek(0)
    magic = file.read(6)
    file.seek(0)
    if magic.startswith(b"\x1f\x8b\x08"):
        return cast(BinaryIO, gzip.GzipFile(fileobj=file, mode="rb"))
    if magic == b"\xfd7zXZ\0":
        return cast(BinaryIO, lzma.LZMAFile(file))
    if magic.startswith(b"BZh"):
        return cast(BinaryIO, bz2.BZ2File(file))
    return file


class _ShortReads:
    """Refuses a long read: zipfile and tarfile load an index or header of any declared size."""

    def __init__(self, file: BinaryIO, longest: int, refusal: FarmError) -> None:
        self._file, self._longest, self._refusal = file, longest, refusal
        self.seek, self.tell, self.seekable = file.seek, file.tell, file.seekable

    def read(self, size: int = -1) -> bytes:
        if size > self._longest:
            raise self._refusal
        return self._file.read(size if size >= 0 else self._longest)


def _zip_entries(file: BinaryIO, allowance: Allowance, field: str) -> _Entries:
    longest = max(2**17, allowance.limits.members * _INDEX_BYTES_PER_MEMBER)
    bounded = _ShortReads(file, longest, allowance.too_many_members())
    with zipfile.ZipFile(cast(BinaryIO, bounded)) as archive:
        for _ in archive.infolist():
            allowance.count_member()
        for info in archive.infolist():
            if info.filename.endswith(("/", "\\")):
                continue
            _check_readable(info, field)
            allowance.check_room(info.file_size)
            # PowerShell's Compress-Archive separates folders with backslashes.
            name = info.filename.replace("\\", "/")
            with archive.open(info) as content:
                if stat.S_ISLNK(info.external_attr >> 16):
                    yield name, Link(content.read(_LINK_BYTES).decode(errors="replace"))
                else:
                    yield name, content


def _check_readable(info: zipfile.ZipInfo, field: str) -> None:
    name = shown(info.filename)
    if info.flag_bits & 1:
        raise Refused.because(
            field, Message("{name} is encrypted. Pack it again without a password.", name=name)
        )
    # zipfile puts no bound on what one read of its other methods expands to.
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise Refused.because(
            field,
            Message("{name} uses a rare zip method. Pack it again with Deflate.", name=name),
        )


class _TarStream:
    """A tar read forwards only, in which padding and headers cannot unpack without end."""

    def __init__(self, file: BinaryIO, allowance: Allowance, field: str) -> None:
        self._file = _ShortReads(_decompressed(file), _CHUNK_BYTES, _damaged(field))
        self._position = 0
        limits = allowance.limits
        framing = limits.members * 4 * tarfile.BLOCKSIZE + MIB
        self._unpacked = Allowance(limits)
        self._unpacked.count_bytes(-framing)
        self.last_read = b""

    def read(self, size: int) -> bytes:
        self.last_read = self._file.read(size)
        self._position += len(self.last_read)
        self._unpacked.count_bytes(len(self.last_read))
        return self.last_read

    def seek(self, position: int) -> None:
        if position < self._position:
            raise tarfile.ReadError("a member has a negative size")
        while self._position < position:
            if not self.read(min(_CHUNK_BYTES, position - self._position)):
                raise EOFError

    def tell(self) -> int:
        return self._position

    def seekable(self) -> bool:
        return True


def _tar_entries(file: BinaryIO, allowance: Allowance, field: str) -> _Entries:
    stream = _TarStream(file, allowance, field)
    with tarfile.TarFile(fileobj=cast(BinaryIO, stream), errors="replace") as archive:
        for info in archive:
            allowance.count_member()
            if info.issym() or info.islnk():
                yield info.name, Link(info.linkname, hard=info.islnk())
            elif info.isreg() and (content := archive.extractfile(info)):
                allowance.check_room(info.size)
                yield info.name, content
    # tarfile takes a cut or garbled header for the end, which is really a block of zeros.
    if stream.last_read != bytes(tarfile.BLOCKSIZE):
        raise EOFError
    # The compressor's checksum comes last.
    while stream.read(_CHUNK_BYTES):
        pass
