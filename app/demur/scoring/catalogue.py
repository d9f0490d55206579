"""Turns the configuration into routes: for each name that callers use, whom to ask and how to decide."""

import os
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Generic, TypeVar

from demur import defaults
from demur.config import EMBEDDED, HOSTED_PROVIDERS, Config, ModelConfig
from demur.contract import ModelInfo
from demur.errors import InputError
from demur.evidence import Wants
from demur.methods import TIEBREAK_ALPHA, Mixture
from demur.policy import Policy
from demur.scoring import stamps
from demur.signals.prompts import Style
from demur.telemetry import Telemetry
from demur.upstreams.base import MainModel
from demur.upstreams.connections import USUAL_KEY_VARIABLES, Connections, KeylessModel, check_requirements
from demur.upstreams.embedded import DEFAULT_MODEL
from demur.upstreams.guard import Guard
from demur.validation import suggest

T = TypeVar("T")

TIMEOUT_S = 60.0
EMBEDDED_TIMEOUT_S = 600.0
_REMEMBERED_HOSTED_MODELS = 256


@dataclass(frozen=True, slots=True)
class Upstream(Generic[T]):
    name: str
    model: str
    adapter: T
    guard: Guard


@dataclass(frozen=True, slots=True)
class Route:
    """`label` stands for the route in metrics. A route without a main model has no `name`."""

    name: str | None
    label: str
    main: Upstream[MainModel] | None
    policy: Policy
    instructions: str | None = None
    style: Style = field(default_factory=Style)

    @property
    def everything(self) -> Wants:
        """Every signal that is configured for this route, whether or not a decision needs it."""
        method = self.policy.method
        return method.wants(has_options=True) | Wants(linguistic=self.main is not None, surrogates=method.surrogates)


class Catalogue:
    """Building one blocks while embedded models load."""

    def __init__(self, config: Config, telemetry: Telemetry) -> None:
        check_requirements(config)
        self.config = config
        self._telemetry = telemetry
        self._connections = Connections()
        self.surrogates = {
            name: Upstream(
                name, each.model, self._connections.surrogate(name, each), Guard(f"surrogate:{name}", telemetry)
            )
            for name, each in config.surrogates.items()
        }
        self.routes = {name: self._route(name, model) for name, model in config.models.items()}
        self._hosted_route = lru_cache(_REMEMBERED_HOSTED_MODELS)(self._find_hosted)
        if config.takes_any_hosted_model:
            for provider in HOSTED_PROVIDERS:
                self._hosted_route(f"{provider}/NAME")  # loads the SDK now, not during a request
        self._surrogate_alone, self._stated_only = (self._modelless_route(stated) for stated in (False, True))
        self.timeout_s = config.timeout_s or (EMBEDDED_TIMEOUT_S if config.uses_embedded else TIMEOUT_S)

    async def aclose(self) -> None:
        await self._connections.aclose()

    def route(self, name: str | None, *, confidence_stated: bool = False) -> Route:
        if name is None and (name := self.config.default_model) is None:
            return self._stated_only if confidence_stated else self._surrogate_alone
        return self.routes.get(name) or self._hosted_route(name)

    def describe(self, name: str) -> ModelInfo:
        route, config = self.route(name), self.config.model_named(name)
        assert route.main is not None
        assert config is not None
        mixture = route.policy.method
        return ModelInfo(
            name=name,
            provider=config.provider,
            model=route.main.model,
            surrogates=list(mixture.surrogates),
            method=config.method,
            alpha=mixture.alpha if mixture.mixes else None,
            reading=mixture.reading,
            threshold=route.policy.threshold,
        )

    def stamp(self, route: Route, wants: Wants) -> dict[str, str]:
        """The models and prompts behind these signals, as they are configured now."""
        stamp: dict[str, str] = {}
        if route.name:
            stamp |= {"model": self._identity(route), "prompt": stamps.main_prompts(route.instructions, route.style)}
        for name in wants.surrogates:
            stamp[f"surrogate {name}"] = self.surrogates[name].model
            stamp["surrogate prompt"] = stamps.surrogate_prompts(route.instructions)
        for name in wants.opinions:
            second = self.route(name)
            stamp[f"opinion {name}"] = self._identity(second)
            stamp[f"opinion {name} prompt"] = stamps.main_prompts(route.instructions, second.style)
        return stamp

    def _identity(self, route: Route) -> str:
        """Extra parameters, such as the reasoning effort, make it another model."""
        assert route.main is not None
        config = self.config.models.get(route.main.name)
        extra = config.profile.extra_body if config else None
        return f"{route.main.model} with extra_body {stamps.fingerprint(extra)}" if extra else route.main.model

    def _find_hosted(self, name: str) -> Route:
        if (model := self.config.model_named(name)) is None:
            raise InputError("model", f"there is no model {name!r}; {suggest(name, self.config.model_names())}")
        return self._route(name, model)

    def _route(self, name: str, config: ModelConfig) -> Route:
        listed = name in self.config.models
        label = name if listed else f"{config.provider}/*"
        model = config.model or (self._embedded_model() if config.provider == EMBEDDED else name)
        adapter: MainModel
        if listed or os.environ.get(USUAL_KEY_VARIABLES[config.provider]):
            adapter = self._connections.main_model(name, config, model)
        else:
            adapter = KeylessModel(USUAL_KEY_VARIABLES[config.provider])
        self._telemetry.expect(label)
        main = Upstream(name, model, adapter, Guard(f"model:{label}", self._telemetry))
        style = Style(config.prompt, config.template, config.follow_up_template)
        return Route(name, label, main, self._unfitted_policy(config, model), config.instructions, style)

    def _unfitted_policy(self, config: ModelConfig, model: str) -> Policy:
        first, *others = surrogates = config.surrogate or (self.config.first_surrogate,)
        sampled = config.method == "sc_mixture"
        alpha = _first(
            TIEBREAK_ALPHA if config.method == "tiebreak" else config.alpha,
            None
            if others
            else defaults.paper_alpha(model, self.surrogates[first].model, config.reading, sampled=sampled),
            defaults.EMBEDDED_MAIN_ALPHA if config.provider == EMBEDDED else min(map(self._default_alpha, surrogates)),
        )
        usual = self._threshold_alone(first) if config.method == "surrogate" else defaults.THRESHOLD
        method = Mixture(surrogates, alpha, config.reading, config.method, config.samples)
        return Policy(method, _first(config.threshold, usual), config.fallback_threshold)

    def _modelless_route(self, confidence_stated: bool) -> Route:
        name = self.config.first_surrogate
        method = Mixture((name,), self._default_alpha(name), name="mixture" if confidence_stated else "surrogate")
        self._telemetry.expect("none")
        return Route(
            None, "none", None, Policy(method, defaults.THRESHOLD if confidence_stated else self._threshold_alone(name))
        )

    def _threshold_alone(self, surrogate: str) -> float:
        return _first(self.config.surrogates[surrogate].threshold, defaults.SURROGATE_THRESHOLD)

    def _default_alpha(self, surrogate: str) -> float:
        return defaults.EMBEDDED_ALPHA if self.config.surrogates[surrogate].kind == EMBEDDED else defaults.ALPHA

    def _embedded_model(self) -> str:
        """An embedded main model with no name of its own shares the embedded surrogate's weights."""
        return next((each.model for each in self.config.surrogates.values() if each.kind == EMBEDDED), DEFAULT_MODEL)


def _first(*candidates: float | None) -> float:
    return next(each for each in candidates if each is not None)
