"""Bounded reading of other people's zip and tar files. Nothing is ever unpacked by its name."""

from crossfarm.archives.entry import Link
from crossfarm.archives.limits import Allowance, ArchiveLimits
from crossfarm.archives.reading import entries, is_archive

__all__ = ["Allowance", "ArchiveLimits", "Link", "entries", "is_archive"]
