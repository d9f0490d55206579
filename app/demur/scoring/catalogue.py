"""Turns the configuration into routes: for each name that callers use, whom to ask and how to decide."""

import os
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Generic, TypeVar

from demur.config import EMBEDDED, HOSTED_PROVIDERS, NO_MODEL, Config, ModelConfig, SurrogateConfig
from demur.core import stamps
from demur.core.contract import ModelInfo
from demur.core.errors import InputError
from demur.core.evidence import Wants
from demur.core.validation import suggest
from demur.models.base import MainModel, Surrogate
from demur.models.connections import USUAL_KEY_VARIABLES, Connections, KeylessModel, check_requirements
from demur.models.embedded import DEFAULT_MODEL
from demur.models.guard import Guard
from demur.policies.mixture import Mixture
from demur.policies.policy import Policy
from demur.runtime.telemetry import Telemetry
from demur.scoring import policies
from demur.signals.prompts import Style

T = TypeVar("T")

TIMEOUT_S = 60.0
EMBEDDED_TIMEOUT_S = 600.0
_REMEMBERED_HOSTED_MODELS = 256


@dataclass(frozen=True, slots=True)
class Upstream(Generic[T]):
    """`identity` is a fingerprint of the settings that could change its replies."""

    name: str
    model: str
    adapter: T
    guard: Guard
    identity: str


@dataclass(frozen=True, slots=True)
class Route:
    """`label` stands for the route in metrics. A route without a main model has no `name`."""

    name: str | None
    label: str
    main: Upstream[MainModel] | None
    policy: Policy
    everything: Wants  # every signal that is configured, whether or not a decision needs it
    instructions: str | None = None
    style: Style = field(default_factory=Style)


class Catalogue:
    """Building one blocks while embedded models load."""

    def __init__(self, config: Config, telemetry: Telemetry) -> None:
        check_requirements(config)
        self.config = config
        self._policy_files = policies.read_files(config)
        self._telemetry = telemetry
        self._connections = Connections()
        self.surrogates = {name: self._surrogate(name, each) for name, each in config.surrogates.items()}
        self.routes = {name: self._route(name, model) for name, model in config.models.items()}
        self._hosted_route = lru_cache(_REMEMBERED_HOSTED_MODELS)(self._find_hosted)
        if config.takes_any_hosted_model:
            for provider in HOSTED_PROVIDERS:
                self._hosted_route(f"{provider}/NAME")  # loads the SDK now, not during a request
        self._surrogate_alone, self._stated_only = (self._modelless_route(stated) for stated in (False, True))
        for name, file in self._policy_files.items():
            policies.check_stamp(name, file, self.stamp(self.routes[name], self.routes[name].policy.signals))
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
        policy, method = route.policy, route.policy.method
        return ModelInfo(
            name=name,
            provider=config.provider,
            model=route.main.model,
            surrogates=list(policy.signals.surrogates),
            opinions=list(policy.signals.opinions),
            method=method.name,
            alpha=method.alpha if isinstance(method, Mixture) and method.mixes else None,
            reading=method.reading,
            threshold=policy.threshold,
            guarantee=policy.guarantee,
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

    def _surrogate(self, name: str, config: SurrogateConfig) -> Upstream[Surrogate]:
        guard = Guard(f"surrogate:{name}", config.max_concurrency, self._telemetry)
        identity = stamps.fingerprint([name, config.url, config.model])
        return Upstream(name, config.model, self._connections.surrogate(name, config), guard, identity)

    def _find_hosted(self, name: str) -> Route:
        if (model := self.config.model_named(name)) is None:
            raise InputError("model", f"there is no model {name!r}; {suggest(name, self.config.model_names())}")
        return self._route(name, model)

    def _route(self, name: str, config: ModelConfig) -> Route:
        listed = name in self.config.models
        label = self.config.label_of(name)
        model = config.model or (self._embedded_model() if config.provider == EMBEDDED else name)
        adapter: MainModel
        if listed or os.environ.get(USUAL_KEY_VARIABLES[config.provider]):
            adapter = self._connections.main_model(name, config, model)
        else:
            adapter = KeylessModel(USUAL_KEY_VARIABLES[config.provider])
        self._telemetry.expect(label)
        identity = stamps.fingerprint([model, config.model_dump(include={"provider", "base_url", "profile", "prompt"})])
        main = Upstream(
            name, model, adapter, Guard(f"model:{label}", config.max_concurrency, self._telemetry), identity
        )
        style = Style(config.prompt, config.template, config.follow_up_template)
        file = self._policy_files.get(name)
        policy = file.build(config.fallback_threshold) if file else policies.unfitted(self.config, config, model)
        surrogates = config.surrogate or policy.signals.surrogates or (self.config.first_surrogate,)
        everything = policy.signals | Wants(True, surrogates, config.opinions)
        return Route(name, label, main, policy, everything, config.instructions, style)

    def _modelless_route(self, confidence_stated: bool) -> Route:
        self._telemetry.expect(NO_MODEL)
        policy = policies.without_model(self.config, confidence_stated=confidence_stated)
        return Route(None, NO_MODEL, None, policy, Wants(surrogates=policy.signals.surrogates))

    def _embedded_model(self) -> str:
        """An embedded main model with no name of its own shares the embedded surrogate's weights."""
        return next((each.model for each in self.config.surrogates.values() if each.kind == EMBEDDED), DEFAULT_MODEL)
