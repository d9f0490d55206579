"""A labelled answer, and what its labels say of each part and word."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from demur.cases.json_fields import read_json
from demur.cases.requests import read_case
from demur.core.case import Answer, Case, Part
from demur.core.task import Message, Passage, Task


class Fault(NamedTuple):
    """Wrong words. `is_contradicted` is None where the label does not tell that from being unsupported."""

    start: int
    end: int
    is_contradicted: bool | None


@dataclass(frozen=True)
class Example:
    """`faults` lie in the answer. With `has_all_faults`, a part without one is right even in a wrong answer.

    Answers with the same `source` are never on both sides of a split.
    """

    dataset: str
    source: str
    question: str
    passages: tuple[str, ...]
    answer: str
    correct: bool
    faults: tuple[Fault, ...] = ()
    has_all_faults: bool = False

    @cached_property
    def case(self) -> Case:
        task = Task((Message("user", self.question),), tuple(map(Passage, self.passages)))
        return read_case(task, Answer(self.answer), "followed_up")

    def is_right(self, part: Part) -> bool | None:
        """None where the labels don't say."""
        if any(self.faults_in(part)):
            return False
        return True if self.correct or self.has_all_faults else None

    def faults_in(self, part: Part) -> Iterator[Fault]:
        """Their offsets are in the part's text."""
        if part.start is not None and part.end is not None:
            overlapping = (each for each in self.faults if each.start < part.end and part.start < each.end)
            yield from (each._replace(start=each.start - part.start, end=each.end - part.start) for each in overlapping)
            return
        document = read_json(self.answer)
        for field in (each for each in (document.fields if document else ()) if each.pointer == part.pointer):
            for fault in (each for each in self.faults if each.start < field.end and field.start < each.end):
                words = self.answer[fault.start : fault.end].strip('"')
                if (start := part.text.find(words)) >= 0:
                    yield fault._replace(start=start, end=start + len(words))
