"""The keys of the places that events are sent to."""

from typing import Literal, Self

from pydantic import (
    PositiveInt,
    TypeAdapter,
    model_validator,
)

from demur.config.fields import Name, Positive, RedisUrl, Section, Variable, http_url

LANGFUSE_URL = "https://cloud.langfuse.com"
LANGFUSE_SECRET_VARIABLE = "LANGFUSE_SECRET_KEY"


class DestinationConfig(Section):
    kind: Literal["webhook", "redis_stream", "langfuse"]
    url: str | None = None
    secret_env: Variable | None = None
    public_key_env: Variable = "LANGFUSE_PUBLIC_KEY"
    stream: Name = "demur:events"
    include_text: bool = False
    timeout_s: Positive = 10
    max_attempts: PositiveInt = 20

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.kind == "redis_stream":
            TypeAdapter(RedisUrl | None).validate_python(self.url)
        elif self.kind == "langfuse":
            http_url(self.url or LANGFUSE_URL)
        elif self.url and self.secret_env:
            http_url(self.url)
        else:
            raise ValueError("a webhook needs `url`, and `secret_env` to name the variable with its signing secret")
        return self
