"""Turns the configuration into upstreams and routes."""

import os
from collections.abc import Sequence
from dataclasses import fields, replace
from functools import lru_cache

from demur.config import (
    DEFAULT_MODEL,
    EMBEDDED,
    NO_MODEL,
    CheckerConfig,
    Config,
    ModelConfig,
    SurrogateConfig,
)
from demur.core.errors import ConfigError, InputError
from demur.core.evidence import SignalSet
from demur.core.methods import DEFAULT_SAMPLES
from demur.core.responses import ModelInfo
from demur.core.stamps import fingerprint
from demur.core.validation import suggest
from demur.models import checkers, servers
from demur.models.base import MainModel, Surrogate
from demur.models.checker import DEFAULT_CHECKER
from demur.models.connections import USUAL_KEY_VARIABLES, Connections, KeylessModel, check_requirements
from demur.models.guard import Guard
from demur.models.upstream import Upstream
from demur.policies import files
from demur.policies.mixture import Mixture
from demur.policies.policy import Policy
from demur.runtime.fairness import FairSlots
from demur.runtime.telemetry import Telemetry
from demur.scoring import unfitted
from demur.scoring.route import Route
from demur.signals import registry
from demur.signals.base import Setup
from demur.signals.checking import CheckingModel
from demur.signals.formats import signal_set
from demur.signals.main_model.asking import ChatModel
from demur.signals.main_model.prompts import Style
from demur.signals.opinion import OPINION
from demur.signals.surrogate.rivals import RIVALS
from demur.signals.surrogate.signal import SURROGATE

TIMEOUT_S = 60.0
EMBEDDED_TIMEOUT_S = 600.0
_REMEMBERED_HOSTED_MODELS = 256


class Catalogue:
    """Building one blocks while embedded models load. With a checker, they wait until they are first needed."""

    def __init__(self, config: Config, telemetry: Telemetry) -> None:
        check_requirements(config)
        self.config = config
        self.timeout_s = config.timeout_s or (EMBEDDED_TIMEOUT_S if config.uses_embedded else TIMEOUT_S)
        self.policy_files = files.read_files(config)
        self._telemetry = telemetry
        self._connections = Connections(load_lazily=bool(config.checkers))
        self.surrogates = {name: self._surrogate(name, each) for name, each in config.surrogates.items()}
        self.checkers = {name: self._checker(name, each) for name, each in config.checkers.items()}
        self.routes = {name: self._route(name, model) for name, model in config.models.items()}
        self._hosted_route = lru_cache(_REMEMBERED_HOSTED_MODELS)(self._find_hosted)
        self._surrogate_alone = self._modelless_route(confidence_stated=False)
        self._stated_only = self._modelless_route(confidence_stated=True)
        for name, file in self.policy_files.items():
            files.check_stamp(name, file, self.routes[name].stamp)

    async def aclose(self) -> None:
        await self._connections.aclose()

    def route(self, name: str | None, *, confidence_stated: bool = False) -> Route:
        if name is None and (name := self.config.default_model) is None:
            return self._stated_only if confidence_stated else self._surrogate_alone
        return self.routes.get(name) or self._hosted_route(name)

    def describe(self, name: str, policy: Policy) -> ModelInfo:
        route, config = self.route(name), self.config.model_named(name)
        assert config is not None
        method = policy.method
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
        file = self.policy_files.get(name)
        fitted = file.build(config.fallback_threshold) if file else None
        fitted_with = fitted.signals.sources(SURROGATE.name) if fitted else ()
        setup = self._setup(main, config, config.surrogate or fitted_with or (self.config.first_surrogate,))
        return Route(
            name,
            label,
            setup,
            _named(unfitted.of_model(self.config, config, main.upstream.model, setup.own_surrogates)),
            configured=signal_set(linguistic=True, surrogates=setup.own_surrogates, opinions=config.opinions),
            listed=self._listed_signals(name, config.signals, setup),
            fitted=fitted,
            defers_unmatched=config.unmatched_answer == "defer",
        )

    def _modelless_route(self, *, confidence_stated: bool) -> Route:
        self._telemetry.expect(NO_MODEL)
        setup = self._setup(None, None, (self.config.first_surrogate,))
        policies = _named(unfitted.without_model(self.config, confidence_stated=confidence_stated))
        configured = signal_set(surrogates=setup.own_surrogates)
        return Route(None, NO_MODEL, setup, policies, configured, self._listed_signals(NO_MODEL, (), setup))

    def _setup(self, main: ChatModel | None, config: ModelConfig | None, surrogates: tuple[str, ...]) -> Setup:
        checker = self.config.checker_of(config)
        return Setup(
            main,
            config.instructions if config else None,
            self.surrogates,
            model_named=lambda name: self.route(name).setup.require_main(),
            own_surrogates=surrogates,
            checker=self.checkers[checker] if checker else None,
            samples=config.samples if config else DEFAULT_SAMPLES,
        )

    def _listed_signals(self, name: str, kinds: Sequence[str], setup: Setup) -> SignalSet:
        """With no configuration file to list them in, a class's rivals are always looked for."""
        if self.config.takes_any_hosted_model:
            kinds = [*kinds, RIVALS.name]
        try:
            return registry.of_kinds(kinds, setup)
        except ValueError as error:
            raise ConfigError(f"models.{name}.signals: {error}") from None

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
        style = Style(
            config.prompt, config.template, config.follow_up_template, takes_schemas=config.provider != EMBEDDED
        )
        return ChatModel(
            Upstream(name, model, adapter, guard, identity, servers.of_model(name, config)), style, stamped_as
        )

    def _surrogate(self, name: str, config: SurrogateConfig) -> Upstream[Surrogate]:
        guard = self._guard(f"surrogate:{name}", config.max_concurrency)
        identity = fingerprint([name, config.url, config.model])
        adapter = self._connections.surrogate(name, config)
        return Upstream(name, config.model, adapter, guard, identity, servers.of_surrogate(config))

    def _checker(self, name: str, config: CheckerConfig) -> CheckingModel:
        model, guard = config.model or DEFAULT_CHECKER, self._guard(f"checker:{name}", config.max_concurrency)
        # One that the operator has named loads now, so that a mistake in its name stops start-up.
        adapter = checkers.connect(name, config, model, self._connections, load_now=config.model is not None)
        identity = fingerprint([model, config.languages])
        return CheckingModel(Upstream(name, model, adapter, guard, identity, config.kind), config.languages)

    def _guard(self, label: str, max_concurrency: int) -> Guard:
        slots = FairSlots(max_concurrency, self.config.reserved_of(max_concurrency))
        return Guard(label, slots, self.timeout_s, self._telemetry)

    def _embedded_model(self) -> str:
        """An embedded main model with no name of its own shares the embedded surrogate's weights."""
        return next((each.model for each in self.config.surrogates.values() if each.kind == EMBEDDED), DEFAULT_MODEL)


def _named(defaults: unfitted.Unfitted) -> unfitted.Unfitted:
    """An id that changes with the policy, so that decisions made under other settings can be told apart."""
    each_kind = (getattr(defaults, field.name) for field in fields(defaults))
    return unfitted.Unfitted(*(replace(policy, id=f"default-{fingerprint(repr(policy))}") for policy in each_kind))
