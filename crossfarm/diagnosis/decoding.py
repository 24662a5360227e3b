"""A saved log, in any usual encoding and perhaps gzipped, as numbered lines of text."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator
from typing import BinaryIO, cast

from crossfarm.errors import Refused, TooLarge
from crossfarm.messages import Message
from crossfarm.quantities import MIB

MAX_LOG_BYTES = 256 * MIB
"""Room for 100 MB of text saved as UTF-16. It bounds what gzip unpacks to as well."""

MAX_LOG_LINES = 10_000_000
"""Time goes by lines, and a small gzip file can hold very many short ones."""

PIECE = 2**16
"""A longer line is read in pieces of this many characters, which keeps memory flat."""

_UNPRINTABLE = re.compile(r"[\x00-\x06\x0e-\x1a\x1c-\x1f\x7f\ufffd]")
_NOT_UTF8 = re.compile(r"[\udc80-\udcff]")


def unpacked(file: BinaryIO) -> BinaryIO:
    """The file's content, refused before any of it is parsed if there is too much."""
    size = file.seek(0, io.SEEK_END)
    if size <= MAX_LOG_BYTES and _head(file).startswith(b"\x1f\x8b"):
        file = cast(BinaryIO, gzip.GzipFile(fileobj=file, mode="rb"))
        try:
            size = file.seek(MAX_LOG_BYTES + 1)
        except (gzip.BadGzipFile, EOFError, zlib.error):
            damaged = Message("The gzip file is damaged or cut short. Send the log as plain text.")
            raise Refused.because("log", damaged) from None
    if size > MAX_LOG_BYTES:
        raise TooLarge(
            Message(
                "The log is larger than {limit} MiB. Send its last part, where the failure is.",
                limit=MAX_LOG_BYTES // MIB,
            )
        )
    return file


def too_many_lines() -> TooLarge:
    return TooLarge(
        Message(
            "The log has more than {limit} lines. Send its last part, where the failure is.",
            limit=f"{MAX_LOG_LINES:,}",
        )
    )


def require_text(file: BinaryIO) -> None:
    head = _head(file)
    text = head.decode(_encoding(head), "ignore")
    if len(head) < PIECE and not text.strip():
        raise Refused.because("log", Message("The log is empty. Paste the build's output."))
    if len(_UNPRINTABLE.findall(text)) > 2 + len(text) // 20:
        binary = Message("This is not a text log. Send the build's output, as text or gzip.")
        raise Refused.because("log", binary)
    if sum(piece.count(b"\n") for piece in iter(lambda: file.read(PIECE), b"")) > MAX_LOG_LINES:
        raise too_many_lines()


def numbered_lines(file: BinaryIO) -> Iterator[tuple[int, str]]:
    """Each line with its ending. The pieces of a very long line share its number."""
    head = _head(file)
    encoding = _encoding(head)
    errors = "surrogateescape" if encoding.startswith("utf-8") else "replace"
    ending = "\r" if b"\r" in head and b"\n" not in head else "\n"
    reader = io.TextIOWrapper(file, encoding, errors, newline=ending)
    number = 1
    try:
        while piece := reader.readline(PIECE):
            # Line by line, because on Chinese Windows one log holds both UTF-8 and GBK.
            if not piece.isascii() and _NOT_UTF8.search(piece):
                piece = piece.encode("utf-8", errors).decode("gb18030", "replace")
            yield number, piece
            number += piece.endswith(ending)
    finally:
        reader.detach()  # The file is the caller's to close.


def _encoding(head: bytes) -> str:
    """UTF-8, -16 or -32, with or without a BOM."""
    guess = json.detect_encoding(head)
    if guess in ("utf-8", "utf-16-le", "utf-16-be"):
        # That guess takes the first character for ASCII, but a log may begin in Chinese.
        even, odd = head[::2].count(0), head[1::2].count(0)
        if max(even, odd) > max(len(head) // 8, 4 * min(even, odd)):
            return "utf-16-be" if even > odd else "utf-16-le"
    return guess


def _head(file: BinaryIO) -> bytes:
    file.seek(0)
    head = file.read(PIECE)
    file.seek(0)
    return head
