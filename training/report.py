"""The checker's figures on answers that it was not trained on. Intervals are at 95%."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from bench.intervals import auroc_replicates, share, with_interval
from demur.core.findings import PartScore
from demur.fitting.metrics import measure
from demur.policies.grounded import THRESHOLD
from demur.signals.grounding.signal import Grounding
from training.claims import ReadAnswer
from training.fitting import Trained, train
from training.readings import Readings
from training.sets import RAGTRUTH, place_of

_FOLDS = 5
# Leaving a set out leaves out its sources too, which the planted faults and today's models' answers share.
_LEFT_OUT = (*RAGTRUTH, "chats", "edits", "current", "written")
_NOT_REPORTED = ("more current", "sentences")


@dataclass(frozen=True)
class Scored:
    answer: ReadAnswer
    parts: Sequence[PartScore]

    @property
    def confidence(self) -> float:
        return Grounding.of(self.parts).support()


def scored(answers: Sequence[ReadAnswer], trained: Trained, large: Readings) -> list[Scored]:
    return [Scored(each, trained.scores(each, large)) for each in answers]


def cross_validated(answers: Sequence[ReadAnswer], name: str, large: Readings) -> list[Scored]:
    folds = [int(_FOLDS * place_of(f"fold {each.example.source}")) for each in answers]
    results: list[Scored] = []
    for fold in range(_FOLDS):
        seen, unseen = (
            [each for each, its in zip(answers, folds, strict=True) if (its == fold) == side] for side in (False, True)
        )
        reported = [each for each in unseen if each.example.dataset not in _NOT_REPORTED]
        results += scored(reported, train(seen, name), large)
    return results


def each_set_left_out(answers: Sequence[ReadAnswer], name: str, large: Readings) -> list[Scored]:
    results: list[Scored] = []
    for dataset in (each for each in _LEFT_OUT if each != "current"):
        unseen = [each for each in answers if each.example.dataset == dataset]
        sources = {each.example.source for each in unseen}
        results += scored(unseen, train([each for each in answers if each.example.source not in sources], name), large)
    # Today's models answered from RAGTruth's sources, so here only the other models' answers to other sources are left.
    older = [each for each in answers if each.example.dataset not in ("current", *_NOT_REPORTED)]
    for half in (False, True):
        unseen = [each for each in answers if each.example.dataset == "current" and _half_of(each) == half]
        sources = {each.example.source for each in unseen}
        results += scored(unseen, train([each for each in older if each.example.source not in sources], name), large)
    return results


def table(title: str, results: Sequence[Scored]) -> Iterator[str]:
    yield f"\n| {title} | Answers | AUROC | Right accepted | Wrong accepted |"
    for name, members in _by_set(results).items():
        scores = np.array([each.confidence for each in members])
        correct = np.array([each.answer.example.correct for each in members])
        sources = [each.answer.example.source for each in members]
        auroc = with_interval(auroc_replicates(scores, correct, sources)) if correct.any() else ""
        accepted = (share(int((scores[side] >= THRESHOLD).sum()), int(side.sum())) for side in (correct, ~correct))
        yield f"| {name} | {len(members)} | {auroc} | {' | '.join(accepted)} |"


def of_parts(results: Sequence[Scored]) -> Iterator[str]:
    for title, names in (("RAGTruth", RAGTRUTH), ("planted faults", ("planted",)), ("written answers", ("written",))):
        members = [each for each in results if each.answer.example.dataset in names]
        parts = [
            pair
            for each in members
            for pair in zip(each.answer.claims, each.parts, strict=True)
            if pair[0].is_right is not None
        ]
        marked = [(claim.faults, score.marks) for claim, score in parts if claim.faults and score.marks]
        hits = sum(
            any(f.start < end and start < f.end for f in faults for start, end in marks) for faults, marks in marked
        )
        yield f"In wrong parts of {title} that were marked, a mark lay on the fault in {share(hits, len(marked))}."
        correct = np.array([claim.is_right for claim, _ in parts])
        if correct.any():
            auroc = measure(np.array([score.confidence for _, score in parts]), correct, "auroc")
            yield f"Single parts of {title}: an AUROC of {auroc:.3f} on {len(parts)}."


def _half_of(answer: ReadAnswer) -> bool:
    return place_of(f"half {answer.example.source}") < 0.5


def _by_set(results: Sequence[Scored]) -> Mapping[str, list[Scored]]:
    sets: dict[str, list[Scored]] = {}
    for each in results:
        sets.setdefault(name := each.answer.example.dataset, []).append(each)
        if name.startswith("languages") and not name.endswith("en"):
            sets.setdefault("languages, all but en", []).append(each)
    return dict(sorted(sets.items()))
