"""Completes the package, packs it and stores it. The same job always gives the same bytes."""

import json
from pathlib import Path

from crossfarm.audit import Audit
from crossfarm.packages.consumer import add_consumer_files
from crossfarm.packages.interface import Interface
from crossfarm.packages.tarball import write_tarball
from crossfarm.plans.manifest import MANIFEST_NAME, manifest_of
from crossfarm.plans.plan import Folders
from crossfarm.specs.names import top_folder
from crossfarm.store.records import Artifact, ArtifactKind
from workers.bench import Bench
from workers.patience import patiently
from workers.stages.collecting import require_plain_tree
from workers.stages.package import SYMBOLS


def upload(bench: Bench, audit: Audit) -> list[Artifact]:
    bench.reporter.begin("store")
    job, workspace = bench.job, bench.workspace
    # The smoke test was the build's own code, and ran after the last look.
    require_plain_tree(workspace, bench.farm.settings.output_limit)
    add_consumer_files(workspace.package, _interface(bench))
    (manifest := workspace.package / MANIFEST_NAME).unlink(missing_ok=True)
    text = json.dumps(manifest_of(job, workspace.package, audit), indent=2)
    manifest.write_text(text + "\n", "utf-8")
    artifacts = [_pack(bench, workspace.package, "library", "")]
    if (symbols := workspace.private / SYMBOLS).exists():
        artifacts.append(_pack(bench, symbols, "symbols", "-symbols"))
    return artifacts


def _interface(bench: Bench) -> Interface:
    spec, package, ndk = bench.job.spec, bench.job.plan.package, bench.job.toolchain.ndk
    installed = bench.workspace.root / Folders.install
    return Interface(
        name=spec.recipe,
        version=spec.ref,
        target=spec.target,
        include_dirs=package.include,
        lib_dir=package.lib,
        libraries=package.libraries,
        whole_archive=package.whole_archive,
        stl=spec.stl,
        ndk_major=ndk.major if ndk else None,
        install_prefix=bench.runner.path_in_sandbox(bench.workspace, installed),
    )


def _pack(bench: Bench, folder: Path, kind: ArtifactKind, suffix: str) -> Artifact:
    archive = bench.workspace.private / f"{bench.job.file_stem}{suffix}.tar.gz"
    write_tarball(folder, top_folder(bench.job.spec) + suffix, archive)
    farm, build_id, reporter = bench.farm, bench.claim.build.id, bench.reporter
    artifact = patiently(
        lambda: farm.artifacts.store(build_id, archive, kind),
        reporter.check,
        farm.settings.patience,
    )
    reporter.say(f"{artifact.name}: {artifact.size} bytes, SHA-256 {artifact.sha256}")
    return artifact
