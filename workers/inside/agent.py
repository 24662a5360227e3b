"""Runs a build's commands inside its sandbox, as the container's first process.

It reads one JSON command to a line, and answers in frames: output, then the outcome. It ends
when its input closes, so a worker that dies takes its container along. Only the standard
library is at hand here.
"""

import json
import os
import select
import signal
import struct
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

FRAME_HEADER = struct.Struct(">BxxxL")
"""The kind and the length. Docker frames a container's output in the same way."""
OUTPUT, OUTCOME, WAITING = 1, 2, 3

_COUNTERS = {
    "out_of_memory": ("oom_kill", "memory.events", "memory/memory.oom_control"),
    "out_of_processes": ("max", "pids.events", "pids/pids.events"),
}
_IS_CONFINED = os.getpid() == 1
_NOT_FOUND = 127
_UNREAD_BYTES = 256 * 1024


def _send(kind: int, payload: bytes) -> None:
    sys.stdout.buffer.write(FRAME_HEADER.pack(kind, len(payload)) + payload)
    sys.stdout.buffer.flush()


def _wait_for_worker() -> None:
    """Docker cannot remove a container with a megabyte of unread output, as a frozen worker has."""
    _send(WAITING, b"")
    if not sys.stdin.readline():
        sys.exit()


def _has_hit(limit: str) -> bool:
    """By the container's own counters, in either version of cgroups."""
    key, *files = _COUNTERS[limit]
    for name in files if _IS_CONFINED else ():
        with suppress(OSError):
            lines = Path("/sys/fs/cgroup", name).read_text().splitlines()
            return dict(map(str.split, lines)).get(key, "0") != "0"
    return False


def _die_first() -> None:
    """The agent must outlive a command that runs out of memory, in order to report it."""
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def _end_all_of(process: subprocess.Popen[bytes]) -> None:
    """Nothing that a command started may go on changing files while the worker reads them."""
    with suppress(ProcessLookupError):
        os.kill(-1 if _IS_CONFINED else -process.pid, signal.SIGKILL)
    process.wait()
    # Ninja gives each command a process group of its own, in the same session.
    for other in () if _IS_CONFINED else Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getsid(pid := int(other.name)) == process.pid:
                os.killpg(os.getpgid(pid), signal.SIGKILL)
    with suppress(ChildProcessError):
        while _IS_CONFINED:
            os.wait()


def _reap_orphans(process: subprocess.Popen[bytes]) -> None:
    """They would count against the limit on processes."""
    with suppress(ChildProcessError):
        while ended := os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT):
            if ended.si_pid == process.pid:
                return
            os.waitpid(ended.si_pid, 0)


def _relay(process: subprocess.Popen[bytes], output: int) -> None:
    sources, unread = [output, sys.stdin.fileno()], 0
    while process.poll() is None and not _has_hit("out_of_processes"):
        ready, _, _ = select.select(sources, [], [], 0.2 if output in sources else 0.002)
        if sys.stdin.fileno() in ready:
            sys.exit()
        if ready and (chunk := os.read(output, 1 << 16)):
            _send(OUTPUT, chunk)
            unread += FRAME_HEADER.size + len(chunk)
        elif ready:
            sources.remove(output)
        if unread > _UNREAD_BYTES:
            _wait_for_worker()
            unread = 0
        _reap_orphans(process)


def _run(argv: list[str], cwd: str, env: dict[str, str]) -> int:
    output, writable = os.pipe()
    try:
        process = subprocess.Popen(
            argv,
            cwd=cwd,
            env=env,
            stdin=subprocess.DEVNULL,
            stdout=writable,
            stderr=writable,
            start_new_session=True,
            preexec_fn=_die_first,
        )
    except OSError as error:
        reason = "command not found" if error.filename == argv[0] and error.errno == 2 else error
        _send(OUTPUT, f"sh: {argv[0]}: {reason}\n".encode())
        return _NOT_FOUND
    finally:
        os.close(writable)
    try:
        _relay(process, output)
    finally:
        _end_all_of(process)
    while select.select([output], [], [], 0)[0] and (rest := os.read(output, 1 << 16)):
        _send(OUTPUT, rest)
    os.close(output)
    return process.returncode


def main(deadline: int) -> None:
    # The worker keeps the time limit. This is for a worker that is frozen.
    signal.signal(signal.SIGALRM, lambda *_: sys.exit(1))
    os.umask(0o022)
    for number, line in enumerate(sys.stdin):
        if number == 0:  # Until now the source was being fetched, which has limits of its own.
            signal.alarm(deadline)
        status = _run(**json.loads(line))
        outcome = {"status": status} | {limit: _has_hit(limit) for limit in _COUNTERS}
        _send(OUTCOME, json.dumps(outcome).encode())


if __name__ == "__main__":
    with suppress(BrokenPipeError):
        main(int(sys.argv[1]))
