"""Parameters that builds and bundles share."""

from typing import Annotated

from fastapi import Query
from pydantic import AfterValidator

MAX_WAIT_SECONDS = 60

Wait = Annotated[
    float,
    Query(ge=0, description="Answer as soon as it ends, or after this many seconds (at most 60)."),
    AfterValidator(lambda seconds: min(seconds, MAX_WAIT_SECONDS)),
]
