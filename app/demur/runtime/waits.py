"""How long a server asks to be left alone."""

import math
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime


def retry_after_s(headers: Mapping[str, str]) -> float | None:
    """From `Retry-After`, as seconds or a date, or from OpenAI's `retry-after-ms`. None if neither can be read."""
    hint = headers.get("retry-after", "")
    try:
        if "retry-after-ms" in headers:
            seconds = float(headers["retry-after-ms"]) / 1000
        elif ":" in hint:
            seconds = parsedate_to_datetime(hint).timestamp() - time.time()
        else:
            seconds = float(hint)
    except (ValueError, OverflowError):
        return None
    return max(0.0, seconds) if math.isfinite(seconds) else None
