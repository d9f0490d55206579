"""A request from a front door that saw the model's whole reply, and so knows more than a caller can send."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import Field, SkipValidation

from demur.core.evidence import Observation, SignalName
from demur.core.requests import ScoreRequest
from demur.core.validation import Storable


class ObservedRequest(ScoreRequest):
    """`is_cut` and `alongside` are those of its `Answer`."""

    observations: SkipValidation[Mapping[SignalName, Observation]] = Field(default_factory=dict)
    is_cut: bool = False
    alongside: Annotated[str, Storable] = ""
