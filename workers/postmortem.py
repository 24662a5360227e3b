"""Gathers the evidence of a failed build, and names its cause."""

import shutil
from contextlib import ExitStack, suppress
from pathlib import Path

from crossfarm.diagnosis import MAX_LOG_BYTES, Diagnosis, diagnose
from crossfarm.quantities import MIB
from crossfarm.store.records import LOG_NAME
from workers.bench import Bench
from workers.failures import BuildFailed

_PROBE_LOGS = ("CMakeFiles/CMakeError.log", "CMakeFiles/CMakeConfigureLog.yaml")
_CACHE = "CMakeCache.txt"
_LARGEST_FILE = 32 * MIB


def cmake_files(bench: Bench) -> list[Path]:
    """Copies of those that the build left, out of its reach."""
    workspace, copies = bench.workspace, []
    for name in (*_PROBE_LOGS, _CACHE):
        with suppress(BuildFailed):
            found = workspace.matching(f"{bench.job.plan.build_folder}/{name}")
            files = [file for path in found if (file := workspace.file_at(path))]
            if files:
                copies.append(
                    _copy_end(files[-1], workspace.private / Path(name).name, _LARGEST_FILE)
                )
    return copies


def diagnosis_from_logs(bench: Bench, cmake_files: list[Path]) -> Diagnosis:
    """Only this attempt's part counts: an earlier one may have failed for another reason."""
    transcript = bench.reporter.transcript
    log, own_bytes = transcript.path, min(transcript.size - transcript.start, MAX_LOG_BYTES)
    if own_bytes < transcript.size:
        log = _copy_end(log, log.with_name("attempt.log"), own_bytes)
    with ExitStack() as stack:
        probes = {
            f.name: stack.enter_context(f.open("rb")) for f in cmake_files if f.name != _CACHE
        }
        file = stack.enter_context(log.open("rb"))
        diagnosis = diagnose(file, name=LOG_NAME, probes=probes, failed=True)
    if (evidence := diagnosis.evidence) and evidence.file == LOG_NAME:
        evidence = evidence.model_copy(update={"line": evidence.line + transcript.earlier_lines})
    return diagnosis.model_copy(update={"evidence": evidence})


def _copy_end(file: Path, to: Path, size: int) -> Path:
    with file.open("rb") as whole, to.open("wb") as part:
        whole.seek(max(0, file.stat().st_size - size))
        shutil.copyfileobj(whole, part)
    return to
