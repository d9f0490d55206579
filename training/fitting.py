"""Train a head, and fit the weights that join its marks with what the words show."""

from collections.abc import Sequence
from dataclasses import dataclass

from demur.core.findings import PartScore
from demur.fitting.part_weights import LabelledAnswer, fit_weights
from demur.models.embedded.head import Head
from demur.signals.grounding.weights import Weights
from training.claims import ReadAnswer
from training.heads import mean_of, train_head
from training.sets import place_of

_HEADS = 3
_RIDGE = 3.0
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
    """`headless` are the weights for a model that has no head."""

    name: str
    head: Head
    weights: Weights
    headless: Weights

    def scores(self, answer: ReadAnswer) -> list[PartScore]:
        return [claim.measured(self.head, self.name).weighed(self.weights) for claim in answer.claims]


def train(answers: Sequence[ReadAnswer], name: str) -> Trained:
    """A head is too sure of what it was trained on. So there are several, and each one's marks are weighed on the
    sources that it has not seen."""
    heads: list[Head] = []
    labelled: list[LabelledAnswer] = []
    for number in range(_HEADS):
        unseen = [each for each in answers if _head_of(each) == number]
        seen = [each for each in answers if _head_of(each) != number and each.example.dataset not in _WITHOUT_MARKS]
        heads.append(
            train_head([claim for each in seen for claim in each.claims if claim.is_right is not None], number)
        )
        labelled += (_labelled(each, heads[-1], name) for each in unseen)
    features = next(part for each in labelled for part in each.parts)
    weights, headless = (
        fit_weights(labelled, Weights(0.0, dict.fromkeys(names, 0.0)), _RIDGE)
        for names in (features, [each for each in features if not each.startswith("marked_")])
    )
    return Trained(name, mean_of(heads), weights, headless)


def _head_of(answer: ReadAnswer) -> int:
    return int(_HEADS * place_of(f"head {answer.example.source}"))


def _labelled(answer: ReadAnswer, head: Head, name: str) -> LabelledAnswer:
    features = [claim.measured(head, name).features for claim in answer.claims]
    weights = _WEIGHTS.get(answer.example.dataset, (1.0, 1.0))
    return LabelledAnswer(features, [claim.is_right for claim in answer.claims], answer.example.correct, *weights)
