"""The whole configuration, and what follows from its keys."""

import math
from pathlib import Path
from typing import Annotated

from pydantic import (
    Field,
    NonNegativeInt,
    PositiveInt,
    PrivateAttr,
)
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from demur.config.destinations import DestinationConfig
from demur.config.fields import DatabaseUrl, Name, Positive, RedisUrl, Section, Variable
from demur.config.models import EMBEDDED, CheckerConfig, ModelConfig, SurrogateConfig
from demur.config.reviews import GUARANTEE_AUDIT_SHARE, GuaranteeConfig, LedgerConfig, ReviewConfig
from demur.core.callers import Role
from demur.core.methods import Grounded

NO_MODEL = "none"
HOSTED_PROVIDERS = ("openai", "anthropic")


class KeyConfig(Section):
    key_env: Variable
    roles: Annotated[frozenset[Role], Field(min_length=1)]
    requests_per_minute: PositiveInt | None = None


class Config(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="DEMUR_", env_nested_delimiter="__", env_ignore_empty=True)

    default_model: Name | None = None
    timeout_s: Positive | None = None
    database_url: DatabaseUrl = "sqlite:///demur.db"
    redis_url: RedisUrl | None = None
    cache_ttl_s: NonNegativeInt = 3600
    max_requests: PositiveInt = 1024
    allow_keyless: bool = False
    grounded: Grounded = "auto"
    ledger: LedgerConfig = LedgerConfig()
    review: ReviewConfig = ReviewConfig()
    destinations: dict[str, DestinationConfig] = {}
    keys: dict[str, KeyConfig] = {}
    surrogates: dict[str, SurrogateConfig] = {}
    checkers: dict[str, CheckerConfig] = {}
    models: dict[str, ModelConfig] = {}

    _file: Path | None = PrivateAttr(default=None)

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings

    @property
    def takes_any_hosted_model(self) -> bool:
        return self._file is None

    @property
    def folder(self) -> Path:
        """Where relative paths start."""
        return self._file.parent if self._file else Path()

    @property
    def uses_embedded(self) -> bool:
        kinds = [each.kind for each in self.surrogates.values()] + [each.kind for each in self.checkers.values()]
        return EMBEDDED in (*kinds, *(each.provider for each in self.models.values()))

    @property
    def first_surrogate(self) -> str:
        return next(iter(self.surrogates))

    @property
    def all_checkers(self) -> dict[str, CheckerConfig]:
        """Where none is listed there is the embedded one, which loads when an answer first needs it."""
        return self.checkers or {EMBEDDED: CheckerConfig(kind="embedded")}

    def checker_of(self, model: ModelConfig | None) -> str:
        return (model and model.checker) or next(iter(self.all_checkers))

    def grounded_of(self, model: ModelConfig | None) -> Grounded:
        return (model and model.grounded) or self.grounded

    def reserved_of(self, capacity: int) -> int:
        """How much of a capacity is kept from any one key, so that a flood from it leaves room for the others."""
        return math.ceil(capacity / 4) if len(self.keys) > 1 and capacity > 1 else 0

    def model_named(self, name: str) -> ModelConfig | None:
        if name in self.models:
            return self.models[name]
        provider, _, model = name.partition("/")
        if self.takes_any_hosted_model and provider in HOSTED_PROVIDERS and model.strip():
            return ModelConfig.model_validate({"provider": provider, "model": model})
        return None

    def label_of(self, name: str | None) -> str:
        """What stands for a model in metrics. Callers can make up names, but not labels."""
        if name is None or name in self.models:
            return name or NO_MODEL
        provider = name.partition("/")[0]
        return f"{provider}/*" if provider in HOSTED_PROVIDERS else "other"

    def audit_share_of(self, name: str | None) -> float:
        model = self.models.get(name or "")
        if model and model.audit_share is not None:
            return model.audit_share
        return self.review.audit_share or (GUARANTEE_AUDIT_SHARE if model and model.guarantee else 0)

    def is_watched(self, name: str) -> bool:
        """Whether the ledger has a say in how the model's answers are decided."""
        return name in self.models and bool(self.models[name].policy or self.audit_share_of(name))

    def guarantee_of(self, name: str | None) -> GuaranteeConfig | None:
        return self.models[name].guarantee if name in self.models else None

    def listeners_of(self, name: str | None) -> list[str]:
        """The destinations that hear of a model's policies. Langfuse takes only scores."""
        return [each for each in self.destinations_of(name) if self.destinations[each].kind != "langfuse"]

    def destinations_of(self, name: str | None) -> tuple[str, ...]:
        return self.models[name].destinations if name in self.models else ()

    def model_names(self) -> list[str]:
        patterns = [f"{provider}/NAME" for provider in HOSTED_PROVIDERS if self.takes_any_hosted_model]
        return [*self.models, *patterns]
