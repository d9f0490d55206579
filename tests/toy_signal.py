"""All that a new kind of signal needs: short answers are taken to be right."""

from dataclasses import dataclass

from demur.core.evidence import Observation
from demur.signals.base import Prior, Signal


@dataclass(frozen=True)
class Length(Observation):
    characters: int
    quoted: str = ""

    def support(self, answer, reading="answer"):
        return 1 / (1 + self.characters / 10)


class BrevitySignal(Signal[Length]):
    name = "brevity"
    observation = Length
    priors = {"brevity": Prior(0.5, 0.3)}
    calls = 0

    async def observe(self, query):
        self.calls += 1
        return Length(len(query.answer), quoted=query.answer)
