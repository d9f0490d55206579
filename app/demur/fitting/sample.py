"""One model's labelled records as arrays, and their division by question."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

import numpy as np

from demur.core.arrays import Bools, Floats, Ints
from demur.core.evidence import Evidence, SignalName, SignalSet
from demur.core.methods import MethodName, Reading
from demur.core.records import Record
from demur.policies.mixture import Mixture
from demur.signals.surrogate.signal import SURROGATE

FOLDS = 5
# With fewer labels than this, whatever is fitted is noise.
MIN_TO_FIT = 30


def position(question: str, seed: int = 0) -> float:
    """A fixed place from 0 to 1 for a question, which no other record can change."""
    return int.from_bytes(hashlib.sha256(f"{seed} {question}".encode()).digest()[:6]) / 2**48


class Sample:
    def __init__(self, records: Sequence[Record]) -> None:
        self.records = records
        self.correct: Bools = np.array([record.correct for record in records], bool)
        self.questions = [record.id for record in records]
        self.datasets = np.array([record.dataset or "" for record in records])

    def __len__(self) -> int:
        return len(self.records)

    def column(self, value: Callable[[Evidence], float | None]) -> Floats:
        """A number for each record, with NaN where it has none."""
        return np.array([value(record.evidence) for record in self.records], float)

    def scores(self, name: MethodName, surrogates: Sequence[str] = (), reading: Reading = "answer") -> Floats:
        """The confidences that the service would give by a method that mixes nothing."""
        method = Mixture(tuple(surrogates), 0.0, reading, name, samples=1)

        def confidence(evidence: Evidence) -> float | None:
            score = method.score(evidence)
            return score.confidence if score and score.complete and score.method == name else None

        return self.column(confidence)

    def can_fit(self, rows: Bools) -> bool:
        questions = {self.questions[row] for row in np.flatnonzero(rows)}
        return len(questions) >= MIN_TO_FIT and len(set(self.correct[rows].tolist())) == 2

    def fold_numbers(self, seed: int) -> Ints:
        """Wrong answers are dealt out evenly. Otherwise a fold with more of them would be scored by a more hopeful
        fit, and the pooled scores would rank worse than they are."""
        missed = {record.id for record in self.records if not record.correct}
        order = sorted(set(self.questions), key=lambda question: (question in missed, position(question, seed)))
        fold_of = {question: number % FOLDS for number, question in enumerate(order)}
        return np.array([fold_of[question] for question in self.questions])

    def folds(self, rows: Bools, seed: int = 0) -> Iterator[tuple[Bools, Bools]]:
        """Masks to fit on and to score, within `rows`. A question is never in both."""
        folds = self.fold_numbers(seed)
        for fold in range(FOLDS):
            fit_on, score_on = rows & (folds != fold), rows & (folds == fold)
            if fit_on.any() and score_on.any():
                yield fit_on, score_on

    def confidences(self, name: SignalName, reading: Reading = "answer") -> Floats:
        """One signal as a number for each record."""
        return self.column(lambda evidence: evidence.support(name, reading))

    @cached_property
    def signals(self) -> SignalSet:
        """Those that any record has."""
        return SignalSet.of(name for record in self.records for name in record.evidence.observations)

    @property
    def surrogates(self) -> list[str]:
        return list(self.signals.sources(SURROGATE.name))
