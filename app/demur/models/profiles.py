"""Which parameters a model takes. The operator overrides any of it under `[models.NAME.profile]`."""

import re
from typing import Any

from demur.config import Profile

# Hidden reasoning counts against the limit, and a reply that runs out is lost.
THINKING_TOKENS = 8192
_THINKS = {"max_tokens": THINKING_TOKENS}

# Matched against "provider:model". Every row that matches applies, later over earlier.
_QUIRKS: list[tuple[str, dict[str, Any]]] = [
    (r"^azure:|[:/](gpt-\d|chatgpt-|o\d)", {"max_tokens_field": "max_completion_tokens"}),
    (r"^azure:", {"max_tokens": 4096}),  # a deployment's name need not say whether the model reasons
    (r"[:/]gpt-(3|4)", {"max_tokens": 512}),
    (r"[:/](o\d|gpt-([5-9]|[1-2]\d))", {**_THINKS, "supports_temperature": False}),
    (r"gpt-oss|deepseek-r|qwen3|qwq|magistral|think|reason|claude|gemini", _THINKS),
    (r"gemini", {"supports_store": False}),
    (r"^anthropic:", {"supports_temperature": False}),
]


def profile_for(provider: str, model: str, overrides: Profile) -> Profile:
    settings: dict[str, Any] = {}
    for pattern, quirks in _QUIRKS:
        if re.search(pattern, f"{provider}:{model}", re.IGNORECASE):
            settings |= quirks
    return Profile(**settings | overrides.model_dump(exclude_unset=True))
