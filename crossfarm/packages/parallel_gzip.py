"""One gzip stream, compressed on several cores. Its bytes do not depend on how many."""

import os
import struct
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from crossfarm.quantities import MIB

_HEADER = b"\x1f\x8b\x08" + bytes(6) + b"\xff"  # No name, no time, unknown system.
_FINAL_BLOCK = b"\x03\x00"
_BLOCK_BYTES = MIB
_WINDOW_BYTES = 2**15
_LEVEL = 6
_MAX_THREADS = 8


def gzipped(chunks: Iterable[bytes], threads: int | None = None) -> Iterator[bytes]:
    threads = threads or min(os.cpu_count() or 1, _MAX_THREADS)
    checksum, size, window = 0, 0, b""
    pending: deque[Future[bytes]] = deque()
    yield _HEADER
    with ThreadPoolExecutor(threads) as pool:
        for block in _blocks(chunks):
            pending.append(pool.submit(_deflate, block, window))
            checksum, size = zlib.crc32(block, checksum), size + len(block)
            window = block[-_WINDOW_BYTES:]
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
    yield _FINAL_BLOCK + struct.pack("<II", checksum, size % 2**32)


def _blocks(chunks: Iterable[bytes]) -> Iterator[bytes]:
    buffer = bytearray()
    for chunk in chunks:
        buffer += chunk
        while len(buffer) >= _BLOCK_BYTES:
            yield bytes(buffer[:_BLOCK_BYTES])
            del buffer[:_BLOCK_BYTES]
    yield bytes(buffer)


def _deflate(block: bytes, window: bytes) -> bytes:
    """A sync flush ends on a whole byte, so that the blocks can simply be joined."""
    compressor = zlib.compressobj(_LEVEL, wbits=-zlib.MAX_WBITS, zdict=window)
    return compressor.compress(block) + compressor.flush(zlib.Z_SYNC_FLUSH)
