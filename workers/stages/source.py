"""Puts all that the build reads into its workspace, because the container has no network."""

import re
import shutil
import subprocess
from pathlib import Path

from crossfarm.messages import Message
from crossfarm.plans.job import GitSource, TreeSource
from crossfarm.plans.plan import Fetch, Folders
from crossfarm.quantities import MIB
from crossfarm.recipes.templates import expand
from crossfarm.sources.addresses import without_credentials
from crossfarm.sources.snapshots import FILE_TIME, unpack_snapshot
from crossfarm.store import keys
from workers.activity import FetchFailed
from workers.bench import Bench
from workers.fetching.downloads import Downloads
from workers.fetching.git import GitMirrors
from workers.workspace import remove_tree

_LONGEST_SCRIPT = MIB


def fetch(bench: Bench) -> int:
    """Returns the time that the build should take for "now"."""
    bench.reporter.begin("source")
    job, settings, workspace = bench.job, bench.farm.settings, bench.workspace
    mirrors = GitMirrors(settings.home / "cache/git", settings.mirrors)
    if isinstance(job.source, GitSource):
        source_time = _check_out(bench, mirrors, job.source, workspace.source)
    else:
        source_time = FILE_TIME
        _unpack(bench, job.source, workspace.source)
    for wanted, tree in zip(job.plan.inputs, job.inputs, strict=True):
        _unpack(bench, tree, _place(bench, wanted.to))
    for number, (clone, pinned) in enumerate(
        zip(job.plan.dependencies, job.dependencies, strict=True)
    ):
        if clone.to:
            _check_out(bench, mirrors, pinned, _place(bench, clone.to))
        else:
            _stand_in_for(bench, mirrors, pinned, f"dependency{number}")
    for download in job.plan.downloads:
        _download(bench, download)
    for name, lines in job.plan.tailoring.items():
        text = "".join(f"{line}\n" for line in lines)
        (workspace.root / Folders.tailoring / name).write_text(text, "utf-8")
    return source_time


def _place(bench: Bench, relative: str) -> Path:
    """An empty place in the source. The source's own links must not lead it elsewhere."""
    path = bench.workspace.resolve(bench.workspace.source / relative)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_dir() and path != bench.workspace.source:
        remove_tree(path)
    return path


def _check_out(bench: Bench, mirrors: GitMirrors, source: GitSource, to: Path) -> int:
    bench.reporter.say(f"{source.git} at {source.ref} ({source.commit})")
    submodules = bench.job.plan.submodules
    return mirrors.checkout(
        source.git, source.commit, to, submodules=submodules, activity=bench.reporter
    )


def _unpack(bench: Bench, source: TreeSource, to: Path) -> None:
    bench.reporter.say(f"Snapshot {source.tree}")
    archive = bench.workspace.private / "snapshot.tar"
    bench.farm.blobs.download(keys.snapshot(source.tree), archive)
    unpack_snapshot(archive, to)
    archive.unlink()


def _stand_in_for(bench: Bench, mirrors: GitMirrors, source: GitSource, name: str) -> None:
    """Has git, inside the build, take a local repository for this one's address."""
    bench.reporter.say(f"{source.git} at {source.ref} ({source.commit})")
    home = bench.workspace.root / "home"
    mirrors.repository(source.git, source.commit, source.ref, home / f"{name}.git", bench.reporter)
    # Git tries a local path with ".git" added, so one rule serves both spellings of the address.
    address = without_credentials(source.git).removesuffix("/").removesuffix(".git")
    local = f"file://{bench.runner.path_in_sandbox(bench.workspace, home / name)}"
    for key, value in ((f"url.{local}.insteadOf", address), ("protocol.file.allow", "always")):
        subprocess.run(["git", "config", "--file", home / ".gitconfig", key, value], check=True)


def _download(bench: Bench, download: Fetch) -> None:
    settings = bench.farm.settings
    names = {"file": _name_from_source(bench, download)} if download.name_from else {}
    downloads = Downloads(settings.home / "cache/downloads", settings.mirrors)
    fetched = downloads.fetch(expand(download.url, names), download.sha256, bench.reporter)
    shutil.copyfile(fetched, _place(bench, expand(download.to, names)))


def _name_from_source(bench: Bench, download: Fetch) -> str:
    assert download.name_from
    name, pattern = download.name_from.file, download.name_from.pattern
    text = ""
    if file := bench.workspace.file_at(bench.workspace.source / name):
        with file.open(encoding="utf-8", errors="replace") as script:
            text = script.read(_LONGEST_SCRIPT)
    found = re.search(pattern, text)
    if not found or not re.fullmatch(r"\w[\w.+-]*", file_name := found[found.lastindex or 0]):
        detail = Message("{file} names no download like {pattern}.", file=name, pattern=pattern)
        raise FetchFailed("source-unavailable", detail)
    return file_name
