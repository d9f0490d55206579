"""The validity screen of J.-P. Cacioli (2026): can a confidence signal be trusted at all?"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import mean
from typing import Literal

import numpy as np

from demur.core.arrays import Bools, Floats
from demur.core.evidence import Evidence, SignalName
from demur.core.methods import Reading
from demur.core.records import Record
from demur.fitting import metrics
from demur.signals import registry
from demur.signals.surrogate.signal import SURROGATE

Tier = Literal["valid", "indeterminate", "invalid", "insufficient_data"]

Z = 1.959964
MIN_CELL = 5
SATURATION = 0.95
COVERAGES = (10, 50, 100)


@dataclass(frozen=True)
class Cells:
    a: int  # right, high confidence
    b: int  # wrong, high
    c: int  # right, low
    d: int  # wrong, low


@dataclass(frozen=True)
class Index:
    value: float
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Screening:
    tier: Tier
    flags: list[str]
    meaning: str
    n: int
    cells: Cells
    indices: dict[str, Index]
    auroc: float | None
    auroc_interval: tuple[float, float] | None
    accuracy_at: dict[int, float]


def signal_values(evidence: Evidence, reading: Reading) -> dict[str, float]:
    """Each signal of an answer as one number, by the name that the screen gives it."""
    return {
        label_of(name): evidence.observations[name].support(evidence.answer, reading)
        for name in registry.in_order(evidence.observations)
    }


def screen_records(records: Sequence[Record], reading: Reading = "answer") -> dict[str, Screening]:
    """Screen every signal in one model's labelled records."""
    rows = defaultdict(list)
    for record in records:
        for name, value in signal_values(record.evidence, reading).items():
            rows[name].append((value, record.correct, record.id))
    screenings = {}
    for name, each in rows.items():
        values, correct, questions = zip(*each, strict=True)
        screenings[name] = screen(np.array(values), np.array(correct), questions)
    return screenings


def screen(values: Floats, correct: Bools, questions: Sequence[str]) -> Screening:
    cells = count_cells(values, correct)
    tier, indices = classify(cells)
    auroc = metrics.bootstrap({"": values}, correct, questions)[""][:, metrics.METRICS.index("auroc")]
    auroc_interval = metrics.interval(auroc[1:])
    commonest = np.unique(values, return_counts=True)[1].max() / len(values)
    conditions = {
        "constant": commonest == 1,
        "saturated": commonest < 1 and (commonest >= SATURATION or values.min() >= SATURATION),
        "inverted": auroc_interval is not None and auroc_interval[1] < 0.5,
    }
    flags = [name for name, holds in conditions.items() if holds]
    accuracies = metrics.Ranking(values, correct).accuracy_at(np.array(COVERAGES) / 100)
    return Screening(
        tier=tier,
        flags=flags,
        meaning=_meaning(tier, flags, cells, auroc_interval),
        n=len(values),
        cells=cells,
        indices=indices,
        auroc=metrics.defined(auroc[0]),
        auroc_interval=auroc_interval,
        accuracy_at=dict(zip(COVERAGES, accuracies.tolist(), strict=True)),
    )


def count_cells(values: Floats, correct: Bools) -> Cells:
    """A signal is high from its median up, or above it where the median is also its lowest value."""
    median = np.median(values)
    high = values > median if median == values.min() else values >= median
    return Cells(*(int((level & outcome).sum()) for level in (high, ~high) for outcome in (correct, ~correct)))


def classify(cells: Cells) -> tuple[Tier, dict[str, Index]]:
    a, b, c, d = cells.a, cells.b, cells.c, cells.d
    if min(a, b, c, d) < MIN_CELL:
        return "insufficient_data", {}
    n = a + b + c + d
    (sure_when_wrong, *l_bounds), (unsure_when_right, *fp_bounds) = _wilson(b, b + d), _wilson(c, a + c)
    rbs = (b * c - a * d) / ((a + c) * (b + d))  # Fp − (1 − L), in a form that is exactly 0 when it should be
    rbs_margin = Z * math.sqrt(a * c / (a + c) ** 3 + b * d / (b + d) ** 3)
    r = (a * d - b * c) / math.sqrt((a + b) * (c + d) * (a + c) * (b + d))
    indices = {
        "L": Index(sure_when_wrong, *l_bounds),
        "Fp": Index(unsure_when_right, *fp_bounds),
        "RBS": Index(rbs, rbs - rbs_margin, rbs + rbs_margin),
        "TRIN": Index(max(a + b, c + d) / n),
        "r": Index(r, *(math.tanh(math.atanh(r) + side * Z / math.sqrt(n - 3)) for side in (-1, 1))),
    }
    suspect_and_confirmed = [
        (unsure_when_right >= 0.5, fp_bounds[0] > 0.4),
        (sure_when_wrong >= 0.95, l_bounds[0] > 0.9),
        (rbs > 0, rbs - rbs_margin > 0),
    ]
    if any(map(all, suspect_and_confirmed)):
        return "invalid", indices
    return "indeterminate" if any(suspect for suspect, _ in suspect_and_confirmed) else "valid", indices


def fault_of(values: Floats, correct: Bools) -> str | None:
    if classify(count_cells(values, correct))[0] == "invalid":
        return "invalid"
    # A signal can be so thoroughly inverted that a cell is empty, and the screen gives no tier.
    suspect = metrics.measure(values, correct, "auroc") < 0.5
    return (
        "inverted"
        if suspect and "inverted" in screen(values, correct, list(map(str, range(len(values))))).flags
        else None
    )


def label_of(name: SignalName) -> str:
    """A surrogate goes by its own name."""
    return name.source if name.kind == SURROGATE.name else str(name)


def mean_auroc_by_tier(models: Iterable[Mapping[str, Screening]]) -> dict[str, dict[str, dict[str, float]]]:
    """For each signal and tier, how many models are in it and their mean AUROC."""
    aurocs: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for signals in models:
        for name, screening in signals.items():
            if screening.auroc is not None:
                aurocs[name][screening.tier].append(screening.auroc)
    return {
        name: {tier: {"models": len(each), "mean_auroc": mean(each)} for tier, each in tiers.items()}
        for name, tiers in aurocs.items()
    }


def _wilson(hits: int, trials: int) -> tuple[float, float, float]:
    centre = (hits + Z**2 / 2) / (trials + Z**2)
    margin = Z * math.sqrt(hits * (trials - hits) / trials + Z**2 / 4) / (trials + Z**2)
    return hits / trials, centre - margin, centre + margin


def _meaning(tier: Tier, flags: list[str], cells: Cells, auroc_interval: tuple[float, float] | None) -> str:
    informative = auroc_interval is not None and auroc_interval[0] > 0.5
    if "constant" in flags:
        return "It is constant, so it can't tell one answer from another."
    if not (cells.a + cells.c and cells.b + cells.d):
        return "The answers are all right or all wrong, so there is nothing to tell apart: label more."
    if "inverted" in flags:
        return "It is inverted: wrong answers get more confidence, so abstaining on it would keep them."
    lead = "It is saturated, with nearly every answer at one level" if flags else None
    sentence = {
        "valid": "higher confidence goes with right answers, so a threshold on it helps"
        if informative
        else "it passes the screen, but is not shown to beat chance",
        "indeterminate": "it may be misleading: label more answers before relying on it",
        "invalid": "its high and low values don't sort right from wrong well enough: don't abstain on it",
        "insufficient_data": f"a cell has fewer than {MIN_CELL} answers, so the screen can't rule"
        + (", though its AUROC is above chance" if informative else ": label more answers"),
    }[tier]
    return f"{lead}; {sentence}." if lead else f"{sentence[0].upper()}{sentence[1:]}."
