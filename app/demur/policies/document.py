"""A policy as it is stored: versioned JSON that a person can read."""

import json
from dataclasses import asdict
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, ValidationError, field_validator, model_validator

from demur.core.errors import InputError
from demur.core.evidence import SignalName, SignalSet
from demur.core.forms import Form, Origin
from demur.core.methods import MethodName, Reading
from demur.core.stamps import PARSING, PARSING_VERSION, Stamp, differences, fingerprint, with_parsing
from demur.core.validation import Probability, explain
from demur.policies.mixture import Mixture
from demur.policies.policy import Certificate, Policy, Stage
from demur.policies.stack import Stack
from demur.signals import formats, registry
from demur.signals.grounding.weights import Weights
from demur.signals.linguistic import LINGUISTIC
from demur.signals.opinion import OPINION
from demur.signals.samples import SAMPLES
from demur.signals.surrogate.signal import SURROGATE

VERSION = 2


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


class WeightsSection(_Section):
    intercept: FiniteFloat
    part: dict[str, FiniteFloat]


class SecondStageSection(_Section):
    below: Probability | None
    method: StackSection


class GuaranteeSection(_Section):
    max_error: Probability
    probability: Probability
    labels: int
    forms: list[str]
    stricter_thresholds: list[Probability] = Field(default=[], exclude_if=lambda thresholds: not thresholds)

    def build(self) -> Certificate:
        return Certificate(self.max_error, self.probability, self.labels, tuple(self.stricter_thresholds))


class PolicyFile(_Section):
    """`id` is a fingerprint of the rest, so that a guarantee can't outlive a change to what it is about."""

    version: Literal[1, 2] = 2
    id: str = ""
    model: str
    threshold: Probability
    guarantee: GuaranteeSection | None
    method: Annotated[MixtureSection | StackSection, Field(discriminator="name")]
    second_look: SecondStageSection | None
    stamp: dict[str, str] | None
    # Version 1 has none of these four.
    forms: list[str] = Field(default=[], exclude_if=lambda forms: not forms)
    vetoes: SignalsSection = Field(default=SignalsSection(), exclude_if=lambda vetoes: not vetoes.build())
    disbelief: Probability = Field(default=0, exclude_if=lambda disbelief: not disbelief)
    tuned_checker: dict[str, WeightsSection] = Field(default={}, exclude_if=lambda tuned: not tuned)
    # The look that earned it. Two looks can come to the same policy, and each must have its own id and history.
    origin: str | None = Field(default=None, exclude_if=lambda origin: origin is None)

    @classmethod
    def of(cls, model: str, policy: Policy, origin: str | None = None) -> "PolicyFile":
        forms, certificate = sorted(map(str, policy.forms)), policy.certificate
        fields = {
            "model": model,
            "threshold": policy.threshold,
            "guarantee": certificate and {"forms": forms, **asdict(certificate)},
            "method": policy.method,
            "second_look": next(iter(policy.stages[1:]), None),
            "stamp": policy.stamp or None,
            "forms": forms,
            "vetoes": policy.vetoes,
            "disbelief": policy.disbelief,
            "tuned_checker": policy.tuned,
            "origin": origin,
        }
        return cls.loads(cls.model_validate(fields).dumps(), "a fitted policy")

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
        second, promise = self.second_look, self.guarantee
        return Policy(
            (Stage(self.method.build()), *([Stage(second.method.build(), second.below)] if second else [])),
            self.threshold,
            self.vetoes.build(),
            self.disbelief,
            fallback_threshold,
            frozenset(map(Form.parse, self._forms)),
            self._stamp,
            promise.build() if promise else None,
            self.name,
            {head: Weights(each.intercept, each.part) for head, each in self.tuned_checker.items()},
        )

    def changes_since(self, stamp: Stamp | None) -> list[str]:
        """How a set-up differs from the one that it was made for, as far as that set-up is known."""
        return differences(self._stamp, {**(stamp or {}), PARSING: PARSING_VERSION})

    @property
    def _forms(self) -> list[str]:
        """An uncertified file of version 1 does not say. It is kept from all but exam questions."""
        if self.forms or self.guarantee:
            return self.forms or (self.guarantee.forms if self.guarantee else [])
        return [str(Form(origin, kind)) for origin in get_args(Origin) for kind in ("options", "classes")]

    @property
    def _stamp(self) -> Stamp:
        return with_parsing(self.stamp or {}, self._forms) if self.version == 1 else self.stamp or {}


def _fingerprint(document: dict[str, Any]) -> str:
    return fingerprint(document | {"id": ""})
