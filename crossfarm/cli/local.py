"""The farm that the operator's commands work on: the one that this machine's settings name."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from crossfarm.farm.farm import Farm


def local_farm() -> AbstractContextManager["Farm"]:
    # Imported late, so that the client's commands start without the server.
    from crossfarm.farm.farm import open_farm
    from crossfarm.settings import read_settings

    return open_farm(read_settings())
