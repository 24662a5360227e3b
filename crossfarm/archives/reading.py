"""Reads an archive of either kind, a member at a time."""

from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from typing import IO, BinaryIO, cast

from crossfarm.archives.damage import DAMAGE, damage_refused
from crossfarm.archives.entry import CHUNK_BYTES, Entries, Link
from crossfarm.archives.limits import Allowance
from crossfarm.archives.tars import is_tar, tar_entries
from crossfarm.archives.zips import is_zip, zip_entries
from crossfarm.errors import Refused
from crossfarm.messages import Message
from crossfarm.quantities import MIB

_IN_MEMORY_BYTES = 8 * MIB


def is_archive(file: BinaryIO) -> bool:
    """Whether the file begins as a zip or a tar does. It is left at its start."""
    try:
        return is_zip(file) or is_tar(file)
    except DAMAGE:
        # Compressed, and cut short before its first block: `entries` will say so.
        return True
    finally:
        file.seek(0)


def entries(
    file: BinaryIO, allowance: Allowance, *, field: str = "file"
) -> Iterator[tuple[str, BinaryIO | Link]]:
    """Each file's name and content, and each link. A stream is seekable, and open until the next.

    Names are the archive's own, so never use one as a path.
    """
    if not is_archive(file):
        raise Refused.because(field, Message("The file is not a zip or tar archive."))
    found = zip_entries if is_zip(file) else tar_entries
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


# Only reading is guarded, so that a full disk under the copy is not blamed on the archive.
def _refusing_damage(found: Entries, field: str) -> Entries:
    with damage_refused(field):
        yield from found


def _next_chunk(source: IO[bytes], field: str) -> bytes:
    with damage_refused(field):
        return source.read(CHUNK_BYTES)
