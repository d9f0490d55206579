"""A policy as it is stored: versioned JSON that a person can read."""

import json
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, ValidationError, field_validator, model_validator

from demur.core.decision import Guarantee
from demur.core.errors import InputError
from demur.core.evidence import SignalName, SignalSet
from demur.core.methods import MethodName, Reading
from demur.core.stamps import fingerprint
from demur.core.validation import Probability, explain
from demur.policies.mixture import Mixture
from demur.policies.policy import Policy, SecondLook
from demur.policies.stack import Stack
from demur.signals import formats, registry
from demur.signals.linguistic import LINGUISTIC
from demur.signals.opinion import OPINION
from demur.signals.samples import SAMPLES
from demur.signals.surrogate.signal import SURROGATE

VERSION = 1


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, from_attributes=True)


class MixtureSection(_Section):
    name: MethodName
    surrogates: tuple[str, ...]
    alpha: Probability
    reading: Reading
    samples: int

    def build(self) -> Mixture:
        return Mixture(**dict(self))


class SignalsSection(_Section):
    linguistic: bool = False
    surrogates: tuple[str, ...] = ()
    opinions: tuple[str, ...] = ()
    samples: int = 0
    others: tuple[str, ...] = Field(default=(), exclude_if=lambda names: not names)

    @model_validator(mode="before")
    @classmethod
    def _from_a_signal_set(cls, signals: Any) -> Any:
        if not isinstance(signals, SignalSet):
            return signals
        return {
            "linguistic": LINGUISTIC.named() in signals,
            "surrogates": signals.sources(SURROGATE.name),
            "opinions": signals.sources(OPINION.name),
            "samples": signals.draws.get(SAMPLES.named(), 0),
            "others": [str(name) for name in formats.without_own_field(signals)],
        }

    @field_validator("others")
    @classmethod
    def _are_known(cls, others: tuple[str, ...]) -> tuple[str, ...]:
        for name in map(SignalName.parse, others):
            if name.kind not in registry.KINDS:
                raise ValueError(f"this Demur has no signal {name.kind!r}")
        return others

    def build(self) -> SignalSet:
        return formats.signal_set(
            linguistic=self.linguistic,
            surrogates=self.surrogates,
            opinions=self.opinions,
            samples=self.samples,
            others=map(SignalName.parse, self.others),
        )


class StackSection(_Section):
    name: Literal["stacked"] = "stacked"
    signals: SignalsSection
    reading: Reading
    intercept: FiniteFloat
    weights: dict[str, FiniteFloat]

    @model_validator(mode="after")
    def _weights_fit_the_signals(self) -> Self:
        if self.weights.keys() != registry.priors(self.signals.build()).keys():
            raise ValueError("its weights are not those of its signals")
        return self

    def build(self) -> Stack:
        return Stack(self.signals.build(), self.intercept, self.weights, self.reading)


class SecondLookSection(_Section):
    below: Probability | None
    method: StackSection


class GuaranteeSection(_Section):
    max_error: Probability
    probability: Probability
    labels: int
    forms: list[str]
    stricter_thresholds: list[Probability] = Field(default=[], exclude_if=lambda thresholds: not thresholds)


class PolicyFile(_Section):
    """`id` is a fingerprint of the rest, so that a guarantee can't outlive a change to what it is about."""

    version: Literal[1] = 1
    id: str = ""
    model: str
    threshold: Probability
    guarantee: GuaranteeSection | None
    method: Annotated[MixtureSection | StackSection, Field(discriminator="name")]
    second_look: SecondLookSection | None
    stamp: dict[str, str] | None
    # The look that earned it. Two looks can come to the same policy, and each must have its own id and history.
    origin: str | None = Field(default=None, exclude_if=lambda origin: origin is None)

    @classmethod
    def loads(cls, text: str, place: str) -> "PolicyFile":
        """`place` names the file in errors."""
        try:
            document = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(place, f"it is not valid JSON ({error}): name a file that `demur fit` wrote") from None
        if isinstance(document, dict) and isinstance(version := document.get("version"), int) and version > VERSION:
            raise InputError(place, f"it is of version {version}, and this Demur reads up to {VERSION}: upgrade Demur")
        try:
            policy = cls.model_validate(document)
        except ValidationError as error:
            key, fault = explain(error, cls)[0]
            raise InputError(place, f"it is not a policy that `demur fit` wrote ({key}: {fault})") from None
        # Only the fields that the file has count, so one that a later Demur adds leaves its id as it was.
        if policy.guarantee and policy.id != _fingerprint(policy.model_dump(mode="json", exclude_unset=True)):
            raise InputError(place, 'it was edited after it was certified: fit it again, or set "guarantee" to null')
        return policy

    @property
    def name(self) -> str:
        """What decisions call it. A file without a guarantee may have been edited since its `id` was written."""
        return self.id if self.guarantee and self.id else _fingerprint(self.model_dump(mode="json"))

    def dumps(self) -> str:
        document = self.model_dump(mode="json")
        return json.dumps(document | {"id": _fingerprint(document)}, indent=2, ensure_ascii=False) + "\n"

    def build(self, fallback_threshold: float | None = None) -> Policy:
        look, promise = self.second_look, self.guarantee
        return Policy(
            self.method.build(),
            self.threshold,
            fallback_threshold,
            SecondLook(look.method.build(), look.below) if look else None,
            Guarantee(promise.max_error, promise.probability, promise.labels, self.name) if promise else None,
            frozenset(promise.forms if promise else ()),
            stricter_thresholds=frozenset(promise.stricter_thresholds if promise else ()),
            id=self.name,
        )


def _fingerprint(document: dict[str, Any]) -> str:
    return fingerprint(document | {"id": ""})
