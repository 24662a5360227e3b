"""Reproducible .tar.gz files: sorted, with fixed times, owners and modes."""

import stat
import tarfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from crossfarm.packages.contents import FIXED_TIME, Contents, tree, under
from crossfarm.packages.parallel_gzip import gzipped
from crossfarm.quantities import MIB

_CHUNK_BYTES = MIB


def write_tarball(folder: Path, top: str, out: Path) -> None:
    """Packs the folder as `top`. A symlink that is absolute or leads out of it is left out."""
    write_contents(tree(folder), top, out)


def write_contents(contents: Contents, top: str, out: Path) -> None:
    with out.open("wb") as file:
        file.writelines(gzipped(_tar(top, under(top, contents))))


def _tar(top: str, contents: Contents) -> Iterator[bytes]:
    folders = {str(folder) for name in contents for folder in PurePosixPath(name).parents[:-1]}
    for name in sorted({top, *folders, *contents}, key=lambda name: name.split("/")):
        yield from _member(name, contents.get(name))
    yield bytes(2 * tarfile.BLOCKSIZE)


def _member(name: str, content: Path | bytes | None) -> Iterator[bytes]:
    header = _header(name, content)
    yield header.tobuf(tarfile.PAX_FORMAT, "utf-8")
    if isinstance(content, bytes):
        yield content
    elif content and header.isreg():
        with content.open("rb") as file:
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk
    yield bytes(-header.size % tarfile.BLOCKSIZE)


def _header(name: str, content: Path | bytes | None) -> tarfile.TarInfo:
    header = tarfile.TarInfo(name)
    header.mtime, header.mode = int(FIXED_TIME.timestamp()), 0o644
    if isinstance(content, bytes):
        header.size = len(content)
    elif content and content.is_symlink():
        header.type, header.mode, header.linkname = tarfile.SYMTYPE, 0o777, str(content.readlink())
    elif content is None or content.is_dir():
        header.type, header.mode = tarfile.DIRTYPE, 0o755
    else:
        status = content.stat()
        header.size = status.st_size
        header.mode = 0o755 if status.st_mode & stat.S_IXUSR else 0o644
    return header
