"""Turns the many errors of a damaged archive into one refusal."""

import lzma
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from crossfarm.errors import Refused
from crossfarm.messages import Message

DAMAGE = (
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


def damaged(field: str) -> Refused:
    return Refused.because(
        field, Message("The archive is truncated or damaged. Download or pack it again.")
    )


@contextmanager
def damage_refused(field: str) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        raise damaged(field) from error
