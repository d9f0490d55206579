"""A request from a front door that saw the model's reply, and so has some signals already."""

from collections.abc import Mapping

from pydantic import Field, SkipValidation

from demur.core.evidence import Observation, SignalName
from demur.core.requests import ScoreRequest


class ObservedRequest(ScoreRequest):
    """No caller can send one: `/score` reads a plain `ScoreRequest`."""

    observations: SkipValidation[Mapping[SignalName, Observation]] = Field(default_factory=dict, exclude=True)


def observations_in(request: ScoreRequest) -> Mapping[SignalName, Observation]:
    return request.observations if isinstance(request, ObservedRequest) else {}
