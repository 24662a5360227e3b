"""Frees what a project installed from the folder that it was installed into."""

import os
import re
from pathlib import Path, PurePath

from crossfarm.quantities import MIB

_OWN_FOLDER = {".cmake": "${CMAKE_CURRENT_LIST_DIR}", ".pc": "${pcfiledir}"}
_MAX_CONFIG_BYTES = 4 * MIB


def relocate(folder: Path, install_prefix: PurePath) -> None:
    # A whole path, or one after a flag such as -L: not /other/prefix, nor /prefix-2.
    mention = re.compile(
        rb"(?<![\w./}-])(-[A-Za-z]+)?" + re.escape(os.fsencode(install_prefix)) + rb"(?![\w.+-])"
    )
    for path in list(folder.rglob("*")):
        way_up = os.path.relpath(folder, path.parent)
        if path.is_symlink():
            _relink(path, install_prefix, way_up)
        elif path.suffix in _OWN_FOLDER and path.is_file():
            _rewrite(path, mention, f"{_OWN_FOLDER[path.suffix]}/{way_up}")


def _relink(link: Path, install_prefix: PurePath, way_up: str) -> None:
    target = link.readlink()
    if target.is_relative_to(install_prefix):
        link.unlink()
        moved = link.parent / way_up / target.relative_to(install_prefix)
        link.symlink_to(os.path.relpath(moved, link.parent))


def _rewrite(path: Path, mention: re.Pattern[bytes], top: str) -> None:
    if path.stat().st_size > _MAX_CONFIG_BYTES:
        return
    text, count = mention.subn(lambda found: (found[1] or b"") + top.encode(), path.read_bytes())
    if count:
        path.unlink()  # It may be installed read-only.
        path.write_bytes(text)
