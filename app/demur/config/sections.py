"""The configuration's keys, and what follows from them."""

import math
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    NonNegativeInt,
    PositiveInt,
    PrivateAttr,
    TypeAdapter,
    model_validator,
)
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict

from demur.config.fields import DatabaseUrl, Name, Names, Positive, RedisUrl, Url, Variable, holding, http_url
from demur.core.callers import Role
from demur.core.methods import DEFAULT_SAMPLES, MethodName, Reading, StyleName
from demur.core.validation import Probability

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
EMBEDDED = "embedded"
NO_MODEL = "none"
MAX_SAMPLES = 50
MAX_CONCURRENCY = 512
HOSTED_PROVIDERS = ("openai", "anthropic")


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Profile(Section):
    """Which parameters a model takes."""

    supports_temperature: bool = True
    supports_store: bool = True
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    max_tokens: int = Field(default=512, gt=0)
    extra_body: dict[str, JsonValue] = Field(default_factory=dict)


class SurrogateConfig(Section):
    kind: Literal["vllm", "embedded"]
    model: Name = DEFAULT_MODEL
    url: Url | None = None
    api_key_env: Variable | None = None
    threshold: Probability | None = None
    max_concurrency: PositiveInt = MAX_CONCURRENCY

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.kind == "vllm" and not (self.url and "model" in self.model_fields_set):
            raise ValueError("a vLLM surrogate needs `url` and `model`, the name that the server gives it")
        if self.kind == EMBEDDED and (self.url or self.api_key_env):
            raise ValueError('an embedded surrogate takes no `url` or `api_key_env`; did you mean kind = "vllm"?')
        return self


class ModelConfig(Section):
    provider: Literal["openai", "azure", "anthropic", "embedded"]
    model: Name | None = None
    base_url: Url | None = None
    api_key_env: Variable | None = None
    api_version: Name | None = None
    profile: Profile = Profile()
    instructions: str | None = None
    prompt: StyleName = "numeric"
    template: Annotated[str, holding("{question}")] | None = None
    follow_up_template: Annotated[str, holding("{question}", "{answer}")] | None = None
    surrogate: Names = ()
    method: MethodName = "mixture"
    samples: int = Field(default=DEFAULT_SAMPLES, ge=2, le=MAX_SAMPLES)
    reading: Reading = "answer"
    alpha: Probability | None = None
    threshold: Probability | None = None
    fallback_threshold: Probability | None = None
    opinions: Names = ()
    opinions_below: Probability | None = None
    signals: Names = ()
    policy: Path | None = None
    audit_share: Probability | None = None
    destinations: Names = ()
    max_concurrency: PositiveInt = MAX_CONCURRENCY

    @model_validator(mode="before")
    @classmethod
    def _name_is_quoted(cls, table: Any) -> Any:
        if isinstance(table, dict) and table and all(key[:1].isdigit() for key in table):
            raise ValueError('a name with a dot needs quotes, as in [models."gpt-4.1"]')
        return table

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.alpha is not None and not self.method.endswith("mixture"):
            raise ValueError(f'the {self.method} method has no α to set: remove `alpha`, or use method = "mixture"')
        if "samples" in self.model_fields_set and not self.method.startswith("sc_"):
            raise ValueError('`samples` is for the self-consistency methods: remove it, or use method = "sc_mixture"')
        if self.opinions_below is not None and not self.opinions:
            raise ValueError("`opinions_below` says when to ask `opinions`: name some, or remove it")
        if self.api_version and self.provider != "azure":
            raise ValueError('`api_version` is for provider = "azure": remove it')
        if self.provider == EMBEDDED and self.model_fields_set & {"base_url", "api_key_env", "profile"}:
            raise ValueError("an embedded model takes no `base_url`, `api_key_env` or `profile`: remove them")
        return self


class LedgerConfig(Section):
    retention_days: Positive = 30
    store_text: bool = True
    text_retention_days: Positive | None = None


class ReviewConfig(Section):
    audit_share: Probability = 0
    lease_s: Positive = 600
    queue_outages: bool = True


class DestinationConfig(Section):
    kind: Literal["webhook", "redis_stream"]
    url: str | None = None
    secret_env: Variable | None = None
    stream: Name = "demur:events"
    include_text: bool = False
    timeout_s: Positive = 10
    max_attempts: PositiveInt = 20

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.kind == "redis_stream":
            TypeAdapter(RedisUrl | None).validate_python(self.url)
        elif self.url and self.secret_env:
            http_url(self.url)
        else:
            raise ValueError("a webhook needs `url`, and `secret_env` to name the variable with its signing secret")
        return self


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
    ledger: LedgerConfig = LedgerConfig()
    review: ReviewConfig = ReviewConfig()
    destinations: dict[str, DestinationConfig] = {}
    keys: dict[str, KeyConfig] = {}
    surrogates: dict[str, SurrogateConfig] = {}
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
        kinds = [each.kind for each in self.surrogates.values()]
        return EMBEDDED in (*kinds, *(each.provider for each in self.models.values()))

    @property
    def first_surrogate(self) -> str:
        return next(iter(self.surrogates))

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
        own = self.models[name].audit_share if name in self.models else None
        return self.review.audit_share if own is None else own

    def destinations_of(self, name: str | None) -> tuple[str, ...]:
        return self.models[name].destinations if name in self.models else ()

    def model_names(self) -> list[str]:
        patterns = [f"{provider}/NAME" for provider in HOSTED_PROVIDERS if self.takes_any_hosted_model]
        return [*self.models, *patterns]
