"""Turns the configuration into routes: for each name that callers use, whom to ask and how to decide."""

import os
from dataclasses import dataclass
from functools import lru_cache
from typing import Generic, TypeVar

from demur import defaults
from demur.config import EMBEDDED, HOSTED_PROVIDERS, Config, ModelConfig
from demur.contract import ModelInfo
from demur.errors import InputError
from demur.policy import TIEBREAK_ALPHA, Mixture, Policy
from demur.telemetry import Telemetry
from demur.upstreams.base import MainModel, Surrogate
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
    surrogate: Upstream[Surrogate]
    policy: Policy
    instructions: str | None = None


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
            surrogate=mixture.surrogate,
            method=config.method,
            alpha=mixture.alpha,
            reading=mixture.reading,
            threshold=route.policy.threshold,
        )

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
        surrogate = self.surrogates[config.surrogate or self.config.first_surrogate]
        alpha = _first(
            TIEBREAK_ALPHA if config.method == "tiebreak" else config.alpha,
            defaults.paper_alpha(model, surrogate.model, config.reading),
            defaults.EMBEDDED_MAIN_ALPHA if config.provider == EMBEDDED else self._default_alpha(surrogate.name),
        )
        policy = Policy(
            Mixture(surrogate.name, alpha, config.reading),
            _first(config.threshold, defaults.THRESHOLD),
            config.fallback_threshold,
        )
        self._telemetry.expect(label)
        main = Upstream(name, model, adapter, Guard(f"model:{label}", self._telemetry))
        return Route(name, label, main, surrogate, policy, config.instructions)

    def _modelless_route(self, confidence_stated: bool) -> Route:
        name = self.config.first_surrogate
        alone = _first(self.config.surrogates[name].threshold, defaults.SURROGATE_THRESHOLD)
        policy = Policy(Mixture(name, self._default_alpha(name)), defaults.THRESHOLD if confidence_stated else alone)
        self._telemetry.expect("none")
        return Route(None, "none", None, self.surrogates[name], policy)

    def _default_alpha(self, surrogate: str) -> float:
        return defaults.EMBEDDED_ALPHA if self.config.surrogates[surrogate].kind == EMBEDDED else defaults.ALPHA

    def _embedded_model(self) -> str:
        """An embedded main model with no name of its own shares the embedded surrogate's weights."""
        return next((each.model for each in self.config.surrogates.values() if each.kind == EMBEDDED), DEFAULT_MODEL)


def _first(*candidates: float | None) -> float:
    return next(each for each in candidates if each is not None)
