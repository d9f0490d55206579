"""Policy files: versioned JSON that a person can read."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, ValidationError, model_validator

from demur.core.errors import InputError
from demur.core.evidence import Evidence, Statement, Wants
from demur.core.stamps import fingerprint
from demur.core.validation import Probability, explain
from demur.policies.mixture import MethodName, Mixture, Reading
from demur.policies.policy import Guarantee, Policy, SecondLook
from demur.policies.stack import Stack, features
from demur.runtime.files import read_text

VERSION = 1


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, from_attributes=True)


class MixturePart(_Part):
    name: MethodName
    surrogates: tuple[str, ...]
    alpha: Probability
    reading: Reading
    samples: int

    def build(self) -> Mixture:
        return Mixture(**dict(self))


class StackPart(_Part):
    name: Literal["stacked"] = "stacked"
    signals: Wants
    reading: Reading
    intercept: FiniteFloat
    weights: dict[str, FiniteFloat]

    @model_validator(mode="after")
    def _weights_fit_the_signals(self) -> Self:
        said, signals = Statement("A", 1.0), self.signals
        surrogates = {name: {"A": 1.0} for name in signals.surrogates}
        everything = Evidence("A", 1.0, surrogates, dict.fromkeys(signals.opinions, said), (said,))
        if self.weights.keys() != features(everything, signals, self.reading).keys():
            raise ValueError("its weights are not those of its signals")
        return self

    def build(self) -> Stack:
        return Stack(self.signals, self.intercept, self.weights, self.reading)


class SecondLookPart(_Part):
    below: Probability | None
    method: StackPart


class GuaranteePart(_Part):
    max_error: Probability
    probability: Probability
    labels: int
    forms: list[str]


class PolicyFile(_Part):
    """`id` is a fingerprint of the rest, so that a certificate can't outlive a change to what it certifies."""

    version: Literal[1] = 1
    id: str = ""
    model: str
    threshold: Probability
    guarantee: GuaranteePart | None
    method: Annotated[MixturePart | StackPart, Field(discriminator="name")]
    second_look: SecondLookPart | None
    stamp: dict[str, str] | None

    def build(self, fallback_threshold: float | None = None) -> Policy:
        look, promise = self.second_look, self.guarantee
        return Policy(
            self.method.build(),
            self.threshold,
            fallback_threshold,
            SecondLook(look.method.build(), look.below) if look else None,
            Guarantee(promise.max_error, promise.probability, promise.labels, self.id) if promise else None,
            frozenset(promise.forms if promise else ()),
        )

    def dumps(self) -> str:
        document = self.model_dump(mode="json")
        return json.dumps(document | {"id": _fingerprint(document)}, indent=2, ensure_ascii=False) + "\n"


def read_policy(path: Path) -> PolicyFile:
    try:
        document = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(str(path), f"it is not valid JSON ({error}): name a file that `demur fit` wrote") from None
    if isinstance(document, dict) and isinstance(version := document.get("version"), int) and version > VERSION:
        raise InputError(str(path), f"it is of version {version}, and this Demur reads up to {VERSION}: upgrade Demur")
    try:
        policy = PolicyFile.model_validate(document)
    except ValidationError as error:
        key, fault = explain(error, PolicyFile)[0]
        raise InputError(str(path), f"it is not a policy that `demur fit` wrote ({key}: {fault})") from None
    if policy.guarantee and policy.id != _fingerprint(policy.model_dump(mode="json")):
        raise InputError(str(path), 'it was edited after it was certified: fit it again, or set "guarantee" to null')
    return policy


def _fingerprint(document: dict[str, Any]) -> str:
    return fingerprint(document | {"id": ""})
