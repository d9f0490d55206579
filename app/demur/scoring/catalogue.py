"""Turns the configuration into upstreams and routes."""

import os
from collections.abc import Sequence
from functools import lru_cache
from typing import get_args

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
from demur.core.methods import DEFAULT_SAMPLES, StyleName
from demur.core.responses import ModelInfo
from demur.core.stamps import fingerprint
from demur.core.validation import suggest
from demur.guarantee.granting import Standing
from demur.models import checkers, servers
from demur.models.base import MainModel, Surrogate
from demur.models.checker import DEFAULT_CHECKER, ENCODERS, MANY_LANGUAGES
from demur.models.connections import USUAL_KEY_VARIABLES, Connections, KeylessModel, check_requirements
from demur.models.guard import Guard
from demur.models.upstream import Upstream
from demur.policies import files
from demur.policies.defaults import Defaults
from demur.policies.mixture import Mixture
from demur.runtime.fairness import FairSlots
from demur.runtime.telemetry import Telemetry
from demur.scoring import feedback
from demur.scoring.route import Route
from demur.signals import registry
from demur.signals.base import Setup
from demur.signals.checking import CheckingModel
from demur.signals.grounding.weights import WEIGHTS_VERSION
from demur.signals.main_model.asking import ChatModel
from demur.signals.main_model.prompts import Style, prompts_fingerprint
from demur.signals.opinion import OPINION
from demur.signals.surrogate.rivals import RIVALS
from demur.signals.surrogate.signal import SURROGATE

TIMEOUT_S = 60.0
EMBEDDED_TIMEOUT_S = 600.0
_REMEMBERED_HOSTED_MODELS = 256


class Catalogue:
    """Building one blocks while any embedded model loads that is not left until it is first needed."""

    def __init__(self, config: Config, telemetry: Telemetry) -> None:
        check_requirements(config)
        self.config = config
        self.timeout_s = config.timeout_s or (EMBEDDED_TIMEOUT_S if config.uses_embedded else TIMEOUT_S)
        self.policy_files = files.read_files(config)
        self._telemetry = telemetry
        self._connections = Connections(load_lazily=bool(config.checkers) or not _names_an_embedded_model(config))
        self.surrogates = {name: self._surrogate(name, each) for name, each in config.surrogates.items()}
        self.checkers = {name: self._checker(name, each) for name, each in config.all_checkers.items()}
        self.routes = {name: self._route(name, model) for name, model in config.models.items()}
        self._hosted_route = lru_cache(_REMEMBERED_HOSTED_MODELS)(self._find_hosted)
        self._without_a_model = self._modelless_route()
        self.stamps = {name: route.stamp for name, route in self.routes.items()}
        for name, file in self.policy_files.items():
            files.warn_of_stamp(name, file, self.stamps[name])

    async def aclose(self) -> None:
        await self._connections.aclose()

    def route(self, name: str | None) -> Route:
        if name is None and (name := self.config.default_model) is None:
            return self._without_a_model
        return self.routes.get(name) or self._hosted_route(name)

    def describe(self, name: str, standing: Standing) -> ModelInfo:
        route, config = self.route(name), self.config.model_named(name)
        assert config is not None
        is_current = route.configured and not self.policy_files[name].changes_since(route.stamp)
        policy = standing.live or (route.configured if is_current else None) or route.defaults.usual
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
            guarantee=standing.promise,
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
        listed = self._listed_signals(name, config.signals, setup)
        defaults = Defaults(self.config, config, setup)
        defers_unmatched = config.unmatched_answer == "defer"
        return Route(name, label, setup, defaults, listed, fitted, defers_unmatched, self._retries(name, config))

    def _retries(self, name: str, config: ModelConfig) -> str:
        if not config.retries:
            return "0"
        writer = config.retry_with or name
        stamped_as = self._chat_model(writer, self.config.model_named(writer) or config).stamped_as
        return f"{config.retries} by {stamped_as}, prompt {fingerprint(feedback.WORDING)}"

    def _modelless_route(self) -> Route:
        self._telemetry.expect(NO_MODEL)
        setup = self._setup(None, None, (self.config.first_surrogate,))
        return Route(
            None, NO_MODEL, setup, Defaults(self.config, None, setup), self._listed_signals(NO_MODEL, (), setup)
        )

    def _setup(self, main: ChatModel | None, config: ModelConfig | None, surrogates: tuple[str, ...]) -> Setup:
        return Setup(
            main,
            config.instructions if config else None,
            self.surrogates,
            model_named=lambda name: self.route(name).setup.require_main(),
            own_surrogates=surrogates,
            checker=self.checkers[self.config.checker_of(config)],
            grounded=self.config.grounded_of(config),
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
        style = self._style(name, config)
        identity = fingerprint([model, config.model_dump(include={"provider", "base_url", "profile"}), repr(style)])
        # Extra parameters, such as the reasoning effort, make it another model.
        extra = config.profile.extra_body
        stamped_as = f"{model} with extra_body {fingerprint(extra)}" if extra else model
        upstream = Upstream(name, model, adapter, guard, identity, servers.of_model(name, config))
        return ChatModel(upstream, style, stamped_as)

    def _style(self, name: str, config: ModelConfig) -> Style:
        """Where the configuration names no prompt, a policy file that was fitted on this model's replies does."""
        is_small = config.provider == EMBEDDED
        usual = config.prompt or ("numeric" if is_small else "json")
        judges = usual == "json" and not (is_small or config.follow_up_template)
        styles = [
            Style(each, config.template, config.follow_up_template, judges) for each in (usual, *get_args(StyleName))
        ]
        for model, file in self.policy_files.items() if config.prompt is None else ():
            stamped = (file.stamp or {}).get("prompt" if model == name else f"opinion {name} prompt")
            for style in styles:
                if stamped == prompts_fingerprint(self.config.models[model].instructions, style):
                    return style
        return styles[0]

    def _surrogate(self, name: str, config: SurrogateConfig) -> Upstream[Surrogate]:
        guard = self._guard(f"surrogate:{name}", config.max_concurrency)
        identity = fingerprint([name, config.url, config.model])
        adapter = self._connections.surrogate(name, config)
        return Upstream(name, config.model, adapter, guard, identity, servers.of_surrogate(config))

    def _checker(self, name: str, config: CheckerConfig) -> CheckingModel:
        model, guard = config.model or DEFAULT_CHECKER, self._guard(f"checker:{name}", config.max_concurrency)
        # One that the operator has named loads now, so that a mistake in its name stops start-up.
        adapter = checkers.connect(name, config, model, self._connections, load_now=config.model is not None)
        languages = config.languages or (MANY_LANGUAGES if model in ENCODERS else ("en",))
        identity = fingerprint([model, languages, WEIGHTS_VERSION])
        return CheckingModel(Upstream(name, model, adapter, guard, identity, config.kind), languages)

    def _guard(self, label: str, max_concurrency: int) -> Guard:
        slots = FairSlots(max_concurrency, self.config.reserved_of(max_concurrency))
        return Guard(label, slots, self.timeout_s, self._telemetry)

    def _embedded_model(self) -> str:
        """An embedded main model with no name of its own shares the embedded surrogate's weights."""
        return next((each.model for each in self.config.surrogates.values() if each.kind == EMBEDDED), DEFAULT_MODEL)


def _names_an_embedded_model(config: Config) -> bool:
    """It then loads at once, so that a mistake in its name stops start-up."""
    surrogates = (each for each in config.surrogates.values() if each.kind == EMBEDDED)
    models = (each for each in config.models.values() if each.provider == EMBEDDED)
    return any("model" in each.model_fields_set for each in (*surrogates, *models))
