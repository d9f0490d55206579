"""An example as the encoder has read it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from demur.models.checker import Entailment
from demur.models.embedded.classifier import Reading, marked
from demur.models.embedded.head import Head
from demur.signals.grounding.checking import Measured, weakest_of
from demur.signals.grounding.evidence import Exhibit, Library
from demur.signals.grounding.marks import shared_words
from training.examples import Example, Fault
from training.readings import Readings


@dataclass(frozen=True)
class Claim:
    """`readings` are those of the exhibit's pairs. `is_right` is None where the labels don't say."""

    exhibit: Exhibit
    readings: Sequence[Reading]
    is_right: bool | None
    faults: Sequence[Fault]

    @cached_property
    def wrong_tokens(self) -> list[bool | None]:
        """None for a token that is not from the answer, but from the question, say."""
        part = self.exhibit.part
        words = [
            (in_claim, any(each.start < end and start < each.end for each in self.faults))
            for in_claim, (start, end) in shared_words(part.claim or "", part.text)
        ]
        return [
            next((is_wrong for (first, last), is_wrong in words if first < end and start < last), None)
            for start, end in self.readings[0].tokens
        ]

    def verdict(self, head: Head, name: str) -> Entailment:
        return weakest_of([marked(each, head, name) for each in self.readings])

    def measured(self, head: Head, name: str) -> Measured:
        return Measured(self.exhibit, self.verdict(head, name))

    def read_again(self, readings: Readings) -> "Claim":
        return replace(self, readings=readings.of(self.exhibit.pairs))


@dataclass(frozen=True)
class ReadAnswer:
    """`second_looks` are some of the claims, by their places, as the large encoder has read them."""

    example: Example
    claims: Sequence[Claim]
    second_looks: Mapping[int, Claim] = field(default_factory=dict)


def read(example: Example, readings: Readings) -> ReadAnswer:
    """Sources in another language are short in these sets, so a part's first exhibit has them all."""
    exhibits = [each[0] for each in Library(example.case).exhibits(example.case.parts) if each]
    claims = [
        Claim(each, readings.of(each.pairs), example.is_right(each.part), list(example.faults_in(each.part)))
        for each in exhibits
    ]
    return ReadAnswer(example, claims)
