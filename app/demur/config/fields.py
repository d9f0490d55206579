"""The kinds of value that configuration keys take."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
)
from pydantic_settings import NoDecode

from demur.core.validation import NotBlank


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


def http_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError('give a whole address, such as "http://127.0.0.1:8000"')
    if parts.password:
        raise ValueError("secrets come only from the environment: take the password out and set api_key_env")
    return url


def _with_scheme(example: str, *schemes: str) -> AfterValidator:
    def check(url: str) -> str:
        scheme, separator, rest = url.partition("://")
        if not separator or scheme.partition("+")[0] not in schemes or rest in ("", "/", "/:memory:"):
            raise ValueError(f"give an address such as {example}")
        return url

    return AfterValidator(check)


def _variable_name(name: str) -> str:
    if not name.isidentifier():
        raise ValueError('give the name of an environment variable, such as "OPENAI_API_KEY", not the secret')
    return name


def holding(*placeholders: str) -> AfterValidator:
    def check(template: str) -> str:
        if missing := [each for each in placeholders if each not in template]:
            raise ValueError(f"put {' and '.join(missing)} where the model is to read it")
        return template

    return AfterValidator(check)


Url = Annotated[str, AfterValidator(http_url)]
RedisUrl = Annotated[str, _with_scheme('"redis://127.0.0.1:6379"', "redis", "rediss", "unix")]
DatabaseUrl = Annotated[
    str, _with_scheme('"sqlite:///demur.db" or "postgresql://user@host/demur"', "sqlite", "postgresql", "postgres")
]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Variable = Annotated[str, AfterValidator(_variable_name)]
Name = Annotated[str, NotBlank]
Names = Annotated[
    tuple[Name, ...], NoDecode, BeforeValidator(lambda names: [names] if isinstance(names, str) else names)
]
