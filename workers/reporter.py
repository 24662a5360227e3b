"""Keeps the farm told of an attempt, keeps its lease, and learns when it should stop."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from crossfarm.farm.farm import Farm
from crossfarm.periodic import repeating
from crossfarm.store.claims import Claim, LeaseLost, Report
from crossfarm.store.records import Progress, Stage, StageName
from workers.failures import Cancelled, Interrupted
from workers.transcript import Transcript

_PUBLISH_SECONDS = 0.05
# Each round sends the log's last page again, and S3 charges by the request.
_REMOTE_PUBLISH_SECONDS = 0.5
_REPORT_SECONDS = 0.08
_LISTEN_SECONDS = 0.2
_RENEWALS_PER_LEASE = 4


class Reporter:
    """The `Activity` of an attempt."""

    def __init__(
        self, farm: Farm, claim: Claim, transcript: Transcript, interrupted: threading.Event
    ) -> None:
        self.transcript = transcript
        self.environment: dict[str, object] = {}
        self._farm, self._claim, self._interrupted = farm, claim, interrupted
        self._stages: list[Stage] = []
        self._progress = Progress()
        self._stop: type[Exception] | None = None
        self._reported: tuple[Report | None, float] = (None, 0)
        self._sending = threading.Lock()

    def say(self, line: str) -> None:
        self.transcript.line(f"==> {line}")

    def check(self) -> None:
        if self._stop:
            raise self._stop
        if self._interrupted.is_set():
            raise Interrupted

    def begin(self, stage: StageName) -> None:
        self.check()
        self._note_progress()
        self._stages.append(Stage(name=stage, started_at=datetime.now(UTC)))
        self.say(f"Stage: {stage}")

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Threads of their own, so that a slow store cannot cost the lease."""
        pause = _REMOTE_PUBLISH_SECONDS if self._farm.blobs.is_remote else _PUBLISH_SECONDS
        with (
            repeating(self._beat, _REPORT_SECONDS, join=True),
            repeating(self._listen, _LISTEN_SECONDS),
            repeating(self._publish, pause),
        ):
            yield

    def send_report(self) -> None:
        """One at a time, or an older report could land last and cut the log short for good."""
        with self._sending:
            self._farm.claims.renew(self._claim, report := self._report())
            self._reported = (report, time.monotonic())

    def _report(self) -> Report:
        published = self.transcript.published
        # Until the earlier attempts' log has been stored again, readers keep to the old pages.
        log_size = published if published >= self._claim.build.log_size else None
        return Report(tuple(self._stages), self._progress, log_size, dict(self.environment))

    def _publish(self) -> None:
        if self._stop is not LeaseLost:
            self.transcript.publish_some()

    def _note_progress(self) -> None:
        if self._stages and self._stages[-1].name == "compile":
            self._progress = self.transcript.progress() or self._progress

    def _beat(self) -> None:
        self._note_progress()
        last, last_at = self._reported
        is_due = time.monotonic() - last_at > self._farm.settings.lease / _RENEWALS_PER_LEASE
        if is_due or self._report() != last:
            with suppress(LeaseLost):  # `_listen` learns of it too.
                self.send_report()

    def _listen(self) -> None:
        try:
            if self._farm.claims.is_cancelled(self._claim):
                self._stop = Cancelled
        except LeaseLost:
            self._stop = LeaseLost
