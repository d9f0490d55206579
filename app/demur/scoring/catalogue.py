"""Turns the configuration into upstreams and routes."""

import os
from functools import lru_cache

from demur.config import DEFAULT_MODEL, EMBEDDED, HOSTED_PROVIDERS, NO_MODEL, Config, ModelConfig, SurrogateConfig
from demur.core.errors import ConfigError, InputError
from demur.core.evidence import SignalSet
from demur.core.responses import ModelInfo
from demur.core.stamps import fingerprint
from demur.core.validation import suggest
from demur.models.base import MainModel, Surrogate
from demur.models.connections import USUAL_KEY_VARIABLES, Connections, KeylessModel, check_requirements
from demur.models.guard import Guard
from demur.models.upstream import Upstream
from demur.policies.mixture import Mixture
from demur.runtime.fairness import FairSlots
from demur.runtime.telemetry import Telemetry
from demur.scoring import policies
from demur.scoring.route import Route
from demur.signals import registry
from demur.signals.base import Setup
from demur.signals.main_model.asking import ChatModel
from demur.signals.main_model.prompts import Style
from demur.signals.opinion import OPINION
from demur.signals.spelling import signal_set
from demur.signals.surrogate.signal import SURROGATE

TIMEOUT_S = 60.0
EMBEDDED_TIMEOUT_S = 600.0
_REMEMBERED_HOSTED_MODELS = 256


class Catalogue:
    """Building one blocks while embedded models load."""

    def __init__(self, config: Config, telemetry: Telemetry) -> None:
        check_requirements(config)
        self.config = config
        self.timeout_s = config.timeout_s or (EMBEDDED_TIMEOUT_S if config.uses_embedded else TIMEOUT_S)
        self._policy_files = policies.read_files(config)
        self._telemetry = telemetry
        self._connections = Connections()
        self.surrogates = {name: self._surrogate(name, each) for name, each in config.surrogates.items()}
        self.routes = {name: self._route(name, model) for name, model in config.models.items()}
        self._hosted_route = lru_cache(_REMEMBERED_HOSTED_MODELS)(self._find_hosted)
        if config.takes_any_hosted_model:
            for provider in HOSTED_PROVIDERS:
                self._hosted_route(f"{provider}/NAME")  # loads the SDK now, not during a request
        self._surrogate_alone = self._modelless_route(confidence_stated=False)
        self._stated_only = self._modelless_route(confidence_stated=True)
        for name, file in self._policy_files.items():
            policies.check_stamp(name, file, self.routes[name].stamp)

    async def aclose(self) -> None:
        await self._connections.aclose()

    def route(self, name: str | None, *, confidence_stated: bool = False) -> Route:
        if name is None and (name := self.config.default_model) is None:
            return self._stated_only if confidence_stated else self._surrogate_alone
        return self.routes.get(name) or self._hosted_route(name)

    def describe(self, name: str) -> ModelInfo:
        route, config = self.route(name), self.config.model_named(name)
        assert config is not None
        policy, method = route.policy, route.policy.method
        return ModelInfo(
            name=name,
            provider=config.provider,
            model=route.setup.require_main().upstream.model,
            surrogates=list(policy.signals.sources(SURROGATE.name)),
            opinions=list(policy.signals.sources(OPINION.name)),
            method=method.name,
            alpha=method.alpha if isinstance(method, Mixture) and method.mixes else None,
            reading=method.reading,
            threshold=policy.threshold,
            guarantee=policy.guarantee,
        )

    def _find_hosted(self, name: str) -> Route:
        if (model := self.config.model_named(name)) is None:
            raise InputError("model", f"there is no model {name!r}; {suggest(name, self.config.model_names())}")
        return self._route(name, model)

    def _route(self, name: str, config: ModelConfig) -> Route:
        label = self.config.label_of(name)
        self._telemetry.expect(label)
        main = self._chat_model(name, config)
        setup = self._setup(main, config.instructions)
        if file := self._policy_files.get(name):
            policy = file.build(config.fallback_threshold)
        else:
            policy = policies.unfitted(self.config, config, main.upstream.model)
        surrogates = config.surrogate or policy.signals.sources(SURROGATE.name) or (self.config.first_surrogate,)
        always = _listed_signals(name, config, setup)
        configured = signal_set(linguistic=True, surrogates=surrogates, opinions=config.opinions)
        return Route(name, label, setup, policy, policy.signals | configured | always, always)

    def _modelless_route(self, *, confidence_stated: bool) -> Route:
        self._telemetry.expect(NO_MODEL)
        policy = policies.without_model(self.config, confidence_stated=confidence_stated)
        everything = signal_set(surrogates=policy.signals.sources(SURROGATE.name))
        return Route(None, NO_MODEL, self._setup(None, None), policy, everything)

    def _setup(self, main: ChatModel | None, instructions: str | None) -> Setup:
        return Setup(main, instructions, self.surrogates, lambda name: self.route(name).setup.require_main())

    def _chat_model(self, name: str, config: ModelConfig) -> ChatModel:
        model = config.model or (self._embedded_model() if config.provider == EMBEDDED else name)
        adapter: MainModel
        if name in self.config.models or os.environ.get(USUAL_KEY_VARIABLES[config.provider]):
            adapter = self._connections.main_model(name, config, model)
        else:
            adapter = KeylessModel(USUAL_KEY_VARIABLES[config.provider])
        guard = self._guard(f"model:{self.config.label_of(name)}", config.max_concurrency)
        identity = fingerprint([model, config.model_dump(include={"provider", "base_url", "profile", "prompt"})])
        # Extra parameters, such as the reasoning effort, make it another model.
        extra = config.profile.extra_body
        stamped_as = f"{model} with extra_body {fingerprint(extra)}" if extra else model
        style = Style(config.prompt, config.template, config.follow_up_template)
        return ChatModel(Upstream(name, model, adapter, guard, identity), style, stamped_as)

    def _surrogate(self, name: str, config: SurrogateConfig) -> Upstream[Surrogate]:
        guard = self._guard(f"surrogate:{name}", config.max_concurrency)
        identity = fingerprint([name, config.url, config.model])
        return Upstream(name, config.model, self._connections.surrogate(name, config), guard, identity)

    def _guard(self, label: str, max_concurrency: int) -> Guard:
        slots = FairSlots(max_concurrency, self.config.reserved_of(max_concurrency))
        return Guard(label, slots, self.timeout_s, self._telemetry)

    def _embedded_model(self) -> str:
        """An embedded main model with no name of its own shares the embedded surrogate's weights."""
        return next((each.model for each in self.config.surrogates.values() if each.kind == EMBEDDED), DEFAULT_MODEL)


def _listed_signals(name: str, config: ModelConfig, setup: Setup) -> SignalSet:
    """Those of the kinds in a model's `signals`."""
    for kind in config.signals:
        if kind not in registry.KINDS:
            raise ConfigError(f"models.{name}.signals: there is no signal {kind!r}; {suggest(kind, registry.KINDS)}")
    kinds = [registry.KINDS[kind] for kind in config.signals]
    return SignalSet.of(kind.named(source) for kind in kinds for source in kind.sources(setup))
