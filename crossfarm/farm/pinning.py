"""Pins down all that a request's build will read, which gives it its fingerprint."""

import tempfile
import time
from pathlib import Path

from crossfarm.digests import digest_of_file
from crossfarm.errors import FieldError, Refused
from crossfarm.farm.single_flight import SingleFlight
from crossfarm.messages import Message
from crossfarm.plans.job import GitSource, Job, TreeSource
from crossfarm.plans.plan import Plan
from crossfarm.plans.planning import plan_for
from crossfarm.recipes.building import Input
from crossfarm.settings import Settings
from crossfarm.sources.refs import resolve_ref
from crossfarm.sources.snapshots import signature, write_snapshot
from crossfarm.specs.names import file_stem
from crossfarm.specs.resolving import Resolution
from crossfarm.store import keys
from crossfarm.store.blobs import Blobs
from crossfarm.store.registry import Registry

BRANCH_MEMORY_SECONDS = 60
SNAPSHOT_RENEWAL_SECONDS = 24 * 3600
"""A snapshot in use is stored again this often, because housekeeping goes by its age."""


class Pinning:
    def __init__(self, settings: Settings, registry: Registry, blobs: Blobs) -> None:
        self._settings, self._registry, self._blobs = settings, registry, blobs
        self._snapshots: dict[Path, tuple[str, str]] = {}
        # A CI matrix asks for one source many times in one moment.
        self._flights = SingleFlight[str]()

    def plan(self, resolution: Resolution) -> Plan:
        """Touches no network. Refuses a build whose inputs the operator has not supplied."""
        plan = plan_for(resolution)
        declared = [each for each in resolution.recipe.inputs if each.when.holds(resolution.facts)]
        errors = [
            _missing_input(resolution, each, self._as_told(folder))
            for each, folder in zip(declared, self._input_folders(resolution, plan), strict=True)
            if not (any(folder.glob("*")) and all(any(folder.glob(p)) for p in each.contains))
        ]
        if errors:
            raise Refused(errors)
        return plan

    def job(self, resolution: Resolution) -> Job:
        recipe, spec, plan = resolution.recipe, resolution.spec, self.plan(resolution)
        source = recipe.source
        return Job(
            spec=spec,
            plan=plan,
            toolchain=resolution.toolchain,
            source=(
                self._commit(source.git, recipe.git_ref(spec.ref))
                if source.git
                else self._tree(Path(str(source.path)))
            ),
            inputs=tuple(map(self._tree, self._input_folders(resolution, plan))),
            dependencies=tuple(self._commit(each.git, each.ref) for each in plan.dependencies),
            file_stem=file_stem(spec, recipe),
        )

    def _as_told(self, folder: Path) -> Path:
        """Strangers need not learn where the farm keeps its data."""
        if self._settings.is_personal:
            return folder
        return "$CROSSFARM_HOME" / folder.relative_to(self._settings.home)

    def _input_folders(self, resolution: Resolution, plan: Plan) -> list[Path]:
        inputs = self._settings.home / "inputs" / resolution.recipe.name
        return [inputs / each.folder for each in plan.inputs]

    def _commit(self, url: str, ref: str) -> GitSource:
        commit = self._registry.commit_of(url, ref) or self._flights.share(
            (url, ref), lambda: self._look_up(url, ref)
        )
        return GitSource(git=url, ref=ref, commit=commit)

    def _look_up(self, url: str, ref: str) -> str:
        found = resolve_ref(url, ref, self._settings.mirrors)
        memory = BRANCH_MEMORY_SECONDS if found.moves else None
        self._registry.remember_commit(url, ref, found.commit, memory)
        return found.commit

    def _tree(self, folder: Path) -> TreeSource:
        state = f"{signature(folder)} {time.time() // SNAPSHOT_RENEWAL_SECONDS}"
        sha256 = self._flights.share((folder, state), lambda: self._snapshot(folder, state))
        return TreeSource(tree=sha256)

    def _snapshot(self, folder: Path, state: str) -> str:
        known, sha256 = self._snapshots.get(folder, ("", ""))
        if known != state or not self._blobs.exists(keys.snapshot(sha256)):
            with tempfile.TemporaryDirectory(dir=self._settings.home / "tmp") as scratch:
                write_snapshot(folder, archive := Path(scratch) / "snapshot.tar")
                sha256 = digest_of_file(archive)
                self._blobs.put(keys.snapshot(sha256), archive)
            self._snapshots[folder] = (state, sha256)
        return sha256


def _missing_input(resolution: Resolution, declared: Input, folder: Path) -> FieldError:
    message = Message(
        "{recipe} {ref} needs files that only the operator can supply. {help} Put them in "
        "{folder}, which must hold: {contents}.",
        recipe=resolution.recipe.name,
        ref=resolution.spec.ref,
        help=declared.help,
        folder=folder,
        contents=", ".join(declared.contains) or "*",
    )
    options = (name for name in declared.when.terms if name.startswith("options."))
    return FieldError(field=next(options, "recipe"), message=message)
