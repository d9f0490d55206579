"""Signs that `segment_by`, or a value that callers send for it, is not what was meant."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches

from demur.guarantee.history import History

_LATEST = 1000
_MOST_COMPARED = 200
_MOST_NAMED = 5
# A value that is this many times rarer than one that looks like it may be a slip.
_RARER = 10


def segment_warnings(history: History, names: Mapping[str, str]) -> Iterator[str]:
    """`names` are by segment."""
    if history.settings is None or (key := history.settings.segment_by) is None:
        return
    latest = history.audits[-_LATEST:]
    if without := sum(each.segment is None for each in latest):
        yield (
            f"{without:,} of the latest {len(latest):,} audits have no value for {key!r} in their metadata, so no "
            "promise covers such requests. Check its spelling, in `segment_by` and in the application."
        )
    counts = {names[each]: len(history.audits_of(each)) for each in history.segments[:_MOST_COMPARED]}
    yield from list(_look_alikes(counts))[:_MOST_NAMED]


def _look_alikes(counts: Mapping[str, int]) -> Iterator[str]:
    for name, count in counts.items():
        commoner = {_folded(other): other for other in counts if counts[other] >= _RARER * max(count, 1)}
        for match in get_close_matches(_folded(name), commoner, n=1, cutoff=0.8):
            yield f"The segment {name!r} is rare, and may be meant as {commoner[match]!r}."


def _folded(name: str) -> str:
    return name.strip().casefold().replace("_", "-")[:100]
