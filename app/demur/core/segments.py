"""A segment is the traffic that has one value under a metadata key. It is stored as a fingerprint, which is no text."""

import json
from collections.abc import Mapping

from pydantic import JsonValue

from demur.core.stamps import fingerprint

# Stands for the segment where traffic is not divided.
ALL_TRAFFIC = ""


def segment_of(key: str, metadata: Mapping[str, JsonValue] | None) -> str | None:
    """None where the key is missing, is blank, or holds no single value."""
    value = (metadata or {}).get(key)
    if value is None or isinstance(value, list | dict) or not _written(value).strip():
        return None
    return fingerprint([key, _written(value)])


def name_of(segment: str, metadata: Mapping[str, JsonValue] | None) -> str | None:
    """The value in this metadata that put it in the segment."""
    tags = (metadata or {}).items()
    return next((_written(value) for key, value in tags if segment_of(key, metadata) == segment), None)


def _written(value: JsonValue) -> str:
    return value if isinstance(value, str) else json.dumps(value)
