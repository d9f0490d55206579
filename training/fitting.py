"""Train the heads, and fit the weights that join their marks with what the words show."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tqdm import tqdm

from demur.core.findings import PartScore
from demur.fitting.part_weights import LabelledAnswer, fit_weights
from demur.models.checker import ENGLISH_ENCODER, LARGE_ENCODER
from demur.models.embedded.head import Head
from demur.signals.grounding.checking import WORTH_A_SECOND_LOOK, Measured, in_most_doubt
from demur.signals.grounding.weights import Weights
from training.claims import Claim, ReadAnswer
from training.heads import mean_of, train_head
from training.readings import Readings
from training.sets import place_of

_HEADS = 3
_RIDGE = 3.0
# The large encoder's head learns from more claims than it will be shown: an answer's weakest two, if within these.
_TO_LEARN_FROM = ((0.0, 0.97), (0.0, 0.9))
# Plainly wrong parts get no second look in use, but they help to tell what one is worth.
_TO_WEIGH = ((0.0, WORTH_A_SECOND_LOOK[1]),)
# What a label counts for: the whole answer's, and a part's. Small sets stand for whole kinds of traffic. Planted
# faults and single sentences say nothing of how often an answer is wrong.
_WEIGHTS = {
    "edits": (2.0, 0.0),
    "chats": (1.5, 0.0),
    "forms": (2.0, 0.0),
    "current": (1.0, 0.0),
    "more current": (0.5, 0.0),
    "planted": (0.0, 0.2),
    "sentences": (0.0, 0.0),
}
# Their labels tell which answers are right, but not where the others go wrong.
_WITHOUT_MARKS = {"edits", "chats", "forms"}


@dataclass(frozen=True)
class Trained:
    """`headless` are the weights for a model that has no head. `second_head` is the large encoder's."""

    name: str
    head: Head
    weights: Weights
    headless: Weights
    second_head: Head | None = None

    def scores(self, answer: ReadAnswer, large: Readings) -> list[PartScore]:
        measures = [claim.measured(self.head, self.name) for claim in answer.claims]
        if self.second_head:
            for place in in_most_doubt(_scores(measures, self.weights), [WORTH_A_SECOND_LOOK]):
                measures[place] = _looked_at(measures[place], answer.claims[place].read_again(large), self.second_head)
        return _scores(measures, self.weights)

    def save_heads(self, folder: Path) -> None:
        self.head.save(folder / f"{self.name}.safetensors")
        if self.second_head:
            self.second_head.save(folder / LARGE_ENCODER.head_file.name)


def with_second_looks(answers: Sequence[ReadAnswer], large: Readings) -> list[ReadAnswer]:
    """At the claims in most doubt, by a head that has not seen them. Reading them all again would take hours."""
    _, measures = _first_looks(answers, ENGLISH_ENCODER.head)
    weights = _fitted(answers, measures)
    looked_at = []
    for answer, of_its_claims in zip(tqdm(answers, large.encoder.head, disable=None), measures, strict=True):
        # Single sentences were tried, and made that head no better.
        bounds = () if answer.example.dataset == "sentences" else _TO_LEARN_FROM
        places = in_most_doubt(_scores(of_its_claims, weights), bounds)
        looked_at.append(replace(answer, second_looks={each: answer.claims[each].read_again(large) for each in places}))
    return looked_at


def train(answers: Sequence[ReadAnswer], name: str) -> Trained:
    head, measures = _first_looks(answers, name)
    weights, headless = _fitted(answers, measures), _fitted(answers, measures, with_marks=False)
    if not any(each.second_looks for each in answers):
        return Trained(name, head, weights, headless)

    second_heads = _heads(answers, lambda answer: answer.second_looks.values())
    for answer, of_its_claims in zip(answers, measures, strict=True):
        for place in in_most_doubt(_scores(of_its_claims, weights), _TO_WEIGH):
            if again := answer.second_looks.get(place):
                of_its_claims[place] = _looked_at(of_its_claims[place], again, second_heads[_head_of(answer)])
    return Trained(name, head, _fitted(answers, measures), headless, mean_of(second_heads))


def _first_looks(answers: Sequence[ReadAnswer], name: str) -> tuple[Head, list[list[Measured]]]:
    heads = _heads(answers, lambda answer: answer.claims)
    return mean_of(heads), [[claim.measured(heads[_head_of(each)], name) for claim in each.claims] for each in answers]


def _scores(measures: Sequence[Measured], weights: Weights) -> list[PartScore]:
    return [each.weighed(weights) for each in measures]


def _looked_at(measured: Measured, read_again: Claim, head: Head) -> Measured:
    return measured.after_a_second_look(read_again.verdict(head, LARGE_ENCODER.head))


def _heads(answers: Sequence[ReadAnswer], claims_of: Callable[[ReadAnswer], Iterable[Claim]]) -> list[Head]:
    """A head is too sure of what it was trained on. So there are several, and each one's marks are weighed on the
    sources that it has not seen."""
    with_marks = [each for each in answers if each.example.dataset not in _WITHOUT_MARKS]
    heads = []
    for number in range(_HEADS):
        claims = (claim for each in with_marks if _head_of(each) != number for claim in claims_of(each))
        heads.append(train_head([each for each in claims if each.is_right is not None], number))
    return heads


def _head_of(answer: ReadAnswer) -> int:
    """The one that does not see it."""
    return int(_HEADS * place_of(f"head {answer.example.source}"))


def _fitted(answers: Sequence[ReadAnswer], measures: Sequence[Sequence[Measured]], with_marks: bool = True) -> Weights:
    labelled = [
        LabelledAnswer(
            [each.features for each in of_its_claims],
            [claim.is_right for claim in answer.claims],
            answer.example.correct,
            *_WEIGHTS.get(answer.example.dataset, (1.0, 1.0)),
        )
        for answer, of_its_claims in zip(answers, measures, strict=True)
    ]
    names = (name for each in labelled for part in each.parts for name in part if with_marks or "marked" not in name)
    return fit_weights(labelled, Weights(0.0, dict.fromkeys(names, 0.0)), _RIDGE)
