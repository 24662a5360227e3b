"""The Docker engine's slow calls, made so that a build can follow and cancel them."""

import re
import tarfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import docker
from docker.errors import APIError, ImageNotFound
from docker.types.daemon import CancellableStream
from docker.utils.json_stream import json_stream

from crossfarm.messages import shown
from crossfarm.quantities import MIB
from crossfarm.sources.addresses import without_credentials
from workers.activity import Activity
from workers.fetching.waiting import Errand, Throttle
from workers.images.steps import Steps, remove_unnamed

_COLOUR = re.compile(r"\x1b\[[0-9;]*m")

_Event = dict[str, Any]


class EngineRefused(Exception):
    """The engine works, but could not make the image. The text says why."""


class Engine:
    def __init__(self, client: docker.DockerClient) -> None:
        self._client, self._api = client, client.api
        if _hang_up_when_abandoned not in self._api.hooks["response"]:
            self._api.hooks["response"].append(_hang_up_when_abandoned)

    def image_id(self, name: str) -> str | None:
        try:
            return self._client.images.get(name).id
        except ImageNotFound:
            return None

    def tag(self, image: str, name: str) -> None:
        repository, _, tag = name.partition(":")
        self._api.tag(image, repository, tag)

    def pull(self, image: str, activity: Activity, *, silence: float) -> None:
        progress = Throttle(activity)
        errand = _errand(lambda: self._api.pull(image, stream=True, decode=True))
        with errand.watched(activity, silence) as events:
            for event in events:
                progress.say(" ".join(event.get(key, "") for key in ("id", "status", "progress")))

    def import_tar(self, archive: Path, name: str, activity: Activity) -> None:
        def upload() -> Iterable[Any]:
            reply = self._api.import_image_from_stream(_chunks(archive), *name.split(":"))
            return json_stream(iter([reply]))

        with _errand(upload).watched(activity) as events:
            deque(events, maxlen=0)

    def build(
        self,
        name: str,
        context: Mapping[str, bytes | Path],
        arguments: Mapping[str, str],
        activity: Activity,
        *,
        network: str,
        silence: float,
    ) -> None:
        # Without the engine's cache, no other build shares the steps that `Steps` removes.
        errand = _errand(
            lambda: self._api.build(
                fileobj=_tar(context),  # type: ignore[arg-type]
                custom_context=True,
                tag=name,
                buildargs=dict(arguments),
                network_mode=network,
                nocache=True,
                rm=True,
                forcerm=True,
                decode=True,
            )
        )
        steps = Steps(self._client, activity)
        try:
            with errand.watched(steps, silence) as events:
                for line in _lines(events):
                    steps.say(line)
        except EngineRefused as refusal:
            raise EngineRefused(_brief(steps.apt_complaint) or str(refusal)) from None
        finally:
            steps.finish()

    def remove_labelled(self, label: str) -> None:
        remove_unnamed(self._client, self._api.images(quiet=True, filters={"label": label}))


def _hang_up_when_abandoned(response: Any, **_: object) -> None:
    """The engine stops a build or pull when its connection closes, which the SDK keeps hidden."""

    def hang_up() -> None:
        with closing(response):
            CancellableStream(iter(()), response).close()

    Errand.on_abandon(hang_up)


def _errand(call: Callable[[], Iterable[_Event]]) -> Errand[_Event]:
    def events() -> Iterator[_Event]:
        try:
            for event in call():
                if "error" in event:
                    raise EngineRefused(_brief(event["error"]))
                yield event
        except APIError as error:
            raise EngineRefused(_brief(error.explanation or str(error))) from None

    return Errand(events)


def _brief(text: str) -> str:
    return shown(without_credentials(text).strip().rstrip("."), limit=300)


def _lines(events: Iterable[_Event]) -> Iterator[str]:
    unfinished = ""
    for event in events:
        *lines, unfinished = (unfinished + _COLOUR.sub("", event.get("stream", ""))).split("\n")
        for line in lines:
            if last_state := line.rstrip().rpartition("\r")[2]:
                yield without_credentials(last_state)


def _tar(files: Mapping[str, bytes | Path]) -> Iterator[bytes]:
    """A build context, streamed: an NDK is too large to copy or to hold in memory."""
    for name, content in files.items():
        member = tarfile.TarInfo(name)
        member.size = len(content) if isinstance(content, bytes) else content.stat().st_size
        yield member.tobuf()
        yield from [content] if isinstance(content, bytes) else _chunks(content)
        yield bytes(-member.size % tarfile.BLOCKSIZE)
    yield bytes(2 * tarfile.BLOCKSIZE)


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while chunk := file.read(MIB):
            Errand.stop_if_abandoned()
            yield chunk
