"""Which operators an uploaded model needs. A model is only ever read, never run."""

from crossfarm.models.result import Model, union
from crossfarm.models.upload import MAX_MODEL_BYTES, MAX_MODEL_FILES, read_model

__all__ = ["MAX_MODEL_BYTES", "MAX_MODEL_FILES", "Model", "read_model", "union"]
