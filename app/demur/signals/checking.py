"""A checker as signals call it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from demur.models.base import Usage
from demur.models.checker import Checker, Entailment, Pair
from demur.models.upstream import Upstream


@dataclass(frozen=True, slots=True)
class _Judged:
    entailments: Sequence[Entailment]
    usage: Usage = field(default_factory=Usage)


@dataclass(frozen=True, slots=True)
class CheckingModel:
    """`languages` are the ISO 639 codes of those that it knows."""

    upstream: Upstream[Checker]
    languages: tuple[str, ...]

    async def judge(self, pairs: Sequence[Pair]) -> Sequence[Entailment]:
        async def ask() -> _Judged:
            return _Judged(await self.upstream.adapter.judge(pairs))

        return (await self.upstream.guard.call(ask)).entailments
