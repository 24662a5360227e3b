"""The worker's end of the line to an agent."""

import json
import socket
from collections.abc import Iterator, Mapping, Sequence

from crossfarm.errors import Unavailable
from crossfarm.messages import Message
from crossfarm.quantities import MIB
from crossfarm.values import Value
from workers.inside.agent import FRAME_HEADER, OUTCOME, OUTPUT, WAITING

_TICK_SECONDS = 0.05
_LONGEST_FRAME = MIB


class Outcome(Value):
    status: int
    out_of_memory: bool
    out_of_processes: bool


class _Frames:
    def __init__(self) -> None:
        self._pending = bytearray()

    def feed(self, data: bytes) -> Iterator[tuple[int, bytes]]:
        self._pending += data
        while len(self._pending) >= FRAME_HEADER.size:
            kind, length = FRAME_HEADER.unpack_from(self._pending)
            if length > _LONGEST_FRAME:
                raise ValueError("a frame is too long")
            if len(self._pending) < (end := FRAME_HEADER.size + length):
                return
            payload = bytes(self._pending[FRAME_HEADER.size : end])
            del self._pending[:end]
            yield kind, payload


class Channel:
    def __init__(self, connection: socket.socket, *, through_engine: bool = False) -> None:
        self._connection = connection
        self._from_engine = _Frames() if through_engine else None
        self._from_agent = _Frames()

    def run(
        self, argv: Sequence[str], cwd: str, env: Mapping[str, str]
    ) -> Iterator[bytes | Outcome]:
        """The command's output, with b"" for each quiet moment, and last its outcome."""
        try:
            self._connection.settimeout(None)
            self._connection.sendall(json.dumps({"argv": argv, "cwd": cwd, "env": env}).encode())
            self._connection.sendall(b"\n")
            self._connection.settimeout(_TICK_SECONDS)
            while True:
                yield b""
                for kind, payload in self._receive():
                    if kind == OUTCOME:
                        yield Outcome.model_validate_json(payload)
                        return
                    if kind == WAITING:
                        self._connection.sendall(b"\n")
                    yield payload
        except (OSError, ValueError) as error:
            message = Message("The build's sandbox ended unexpectedly: {reason}", reason=error)
            raise Unavailable(message) from error

    def _receive(self) -> Iterator[tuple[int, bytes]]:
        try:
            data = self._connection.recv(1 << 16)
        except TimeoutError:
            return
        if not data:
            raise ConnectionError("its connection closed")
        for stream, part in self._from_engine.feed(data) if self._from_engine else [(OUTPUT, data)]:
            # The agent's own standard error holds no frames, only a traceback.
            yield from self._from_agent.feed(part) if stream == OUTPUT else [(OUTPUT, part)]
