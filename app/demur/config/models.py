"""The keys of main models and of the models that judge their answers."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    JsonValue,
    PositiveInt,
    model_validator,
)

from demur.config.fields import Name, Names, Section, Url, Variable, holding
from demur.config.reviews import GuaranteeConfig
from demur.core.methods import DEFAULT_SAMPLES, Grounded, MethodName, Reading, StyleName
from demur.core.validation import Probability

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
EMBEDDED = "embedded"
MAX_RETRIES = 5
MAX_SAMPLES = 50
MAX_CONCURRENCY = 512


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
    server_id: Name | None = None
    threshold: Probability | None = None
    max_concurrency: PositiveInt = MAX_CONCURRENCY

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.kind == "vllm" and not (self.url and "model" in self.model_fields_set):
            raise ValueError("a vLLM surrogate needs `url` and `model`, the name that the server gives it")
        if self.kind == EMBEDDED and (self.url or self.api_key_env):
            raise ValueError('an embedded surrogate takes no `url` or `api_key_env`; did you mean kind = "vllm"?')
        return self


class CheckerConfig(Section):
    kind: Literal["embedded", "remote"]
    model: Name | None = None
    url: Url | None = None
    api_key_env: Variable | None = None
    languages: Annotated[Names, Field(min_length=1)] | None = None
    max_concurrency: PositiveInt = MAX_CONCURRENCY

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.kind == "remote" and not self.url:
            raise ValueError("a remote checker needs the `url` of a `demur-worker checker`")
        if self.kind == EMBEDDED and (self.url or self.api_key_env):
            raise ValueError('an embedded checker takes no `url` or `api_key_env`; did you mean kind = "remote"?')
        return self


class ModelConfig(Section):
    provider: Literal["openai", "azure", "anthropic", "embedded"]
    model: Name | None = None
    base_url: Url | None = None
    api_key_env: Variable | None = None
    api_version: Name | None = None
    server_id: Name | None = None
    profile: Profile = Profile()
    instructions: str | None = None
    prompt: StyleName | None = None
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
    checker: Name | None = None
    grounded: Grounded | None = None
    judge_when: Literal["always", "in_doubt", "never"] = "always"
    signals: Names = ()
    unmatched_answer: Literal["refuse", "defer"] = "refuse"
    on_abstain: Literal["annotate", "replace", "error"] = "annotate"
    abstain_message: Name = "I'm not sure enough of my answer to give it. A person will look into this."
    retries: int = Field(default=0, ge=0, le=MAX_RETRIES)
    retry_with: Name | None = None
    scored: bool = True
    policy: Path | None = None
    guarantee: GuaranteeConfig | None = None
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
        if self.retry_with and not self.retries:
            raise ValueError("`retry_with` names who writes a retry: set `retries = 1`, or remove it")
        if not self.scored and (self.retries or self.guarantee or self.on_abstain != "annotate"):
            raise ValueError("with `scored = false` nothing is doubted: remove `retries`, `on_abstain` and `guarantee`")
        if self.guarantee and self.audit_share == 0:
            raise ValueError("a guarantee is earned from audits: remove `audit_share`, or set it above 0")
        if self.api_version and self.provider != "azure":
            raise ValueError('`api_version` is for provider = "azure": remove it')
        if self.provider == EMBEDDED and self.model_fields_set & {"base_url", "api_key_env", "profile"}:
            raise ValueError("an embedded model takes no `base_url`, `api_key_env` or `profile`: remove them")
        return self
