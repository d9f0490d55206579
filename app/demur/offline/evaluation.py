"""Every method's confidences for one model's records, and how good they are."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from demur.core.arrays import Bools, Floats
from demur.core.errors import InputError
from demur.core.evidence import CORRECT
from demur.core.methods import Reading
from demur.fitting import fitting, metrics, tuning
from demur.fitting.logistic import Design
from demur.fitting.metrics import METRICS
from demur.fitting.sample import MIN_TO_FIT, Sample
from demur.fitting.screen import label_of
from demur.offline.recommendation import Recommendation, outcome, recommend
from demur.policies.mixture import TIEBREAK_ALPHA, mix
from demur.policies.policy import Policy
from demur.signals.formats import signal_set, surrogate_probabilities, without_own_field
from demur.signals.opinion import OPINION
from demur.signals.surrogate.signal import SURROGATE

Json = dict[str, Any]

_AUROC = METRICS.index("auroc")
# The row of the recommended method, where it is none of the usual ones because the fit left a signal out.
RECOMMENDED = "recommended"


@dataclass(frozen=True)
class Options:
    surrogates: tuple[str, ...] = ()  # none means all
    opinions: tuple[str, ...] = ()
    reading: Reading = "answer"
    alpha: float | None = None
    in_sample: bool = False
    mean_over_datasets: bool = False
    seed: int = 0
    opinion_share: float = 1.0


class Evaluation:
    """`scores` holds an array for each method, with NaN for the records that lack its signals."""

    def __init__(self, sample: Sample, options: Options, policy: Policy | None = None) -> None:
        self._policy = policy
        self._fitting_notes: list[str] = []
        self.sample, self.options = sample, options
        self.surrogates = [name for name in options.surrogates or sample.surrogates if name in sample.surrogates]
        self.readings = {name: sample.scores("surrogate", [name], options.reading) for name in self.surrogates}
        self.linguistic = linguistic = sample.scores("linguistic")
        surrogate, hybrid = sample.scores("surrogate", self.surrogates, options.reading), sample.scores("sc_hybrid")

        pairs = {"mixture": (linguistic, surrogate), "sc_mixture": (hybrid, surrogate)}
        if len(self.readings) > 1:
            pairs |= {f"mixture:{name}": (linguistic, each) for name, each in self.readings.items()}
        self._said = {name: said for name, (said, _) in pairs.items()}
        mixed = partial(tuning.mixture, sample, alpha=options.alpha, in_sample=options.in_sample, seed=options.seed)
        mixtures = {name: mixed(*pair) for name, pair in pairs.items()}
        self.mixtures = {name: each for name, each in mixtures.items() if each}

        scores = {
            "linguistic": linguistic,
            "surrogate": surrogate,
            "tiebreak": mix(linguistic, surrogate, TIEBREAK_ALPHA),
            "sc_vanilla": sample.scores("sc_vanilla"),
            "sc_hybrid": hybrid,
            **{name: each.scores for name, each in self.mixtures.items()},
        }
        sources = [
            linguistic,
            *self.readings.values(),
            *(sample.confidences(OPINION.named(name)) for name in options.opinions),
        ]
        if len(sources := [each for each in sources if not np.isnan(each).all()]) > 1:
            scores["regression"] = tuning.regression(sample, sources, options.seed)
        others = without_own_field(sample.signals)
        scores |= {str(name): sample.confidences(name, options.reading) for name in others}
        signals = signal_set(
            linguistic=True, surrogates=self.surrogates, opinions=options.opinions, samples=1, others=others
        )
        scores["stacked"] = Design(sample, signals, options.reading).out_of_fold(options.opinion_share, options.seed)
        if policy:
            stopped = [policy.stops(record.evidence) for record in sample.records]
            scores["policy"] = np.where(stopped, 0.0, fitting.scores_under(policy, sample.records))
            if np.isnan(scores["policy"]).all():
                raise InputError("--policy", "no record has all the signals that it uses")
        self.scores = {name: each for name, each in scores.items() if not np.isnan(each).all()}

    @cached_property
    def recommendation(self) -> Recommendation | None:
        options = self.options
        surrogates = tuple(self.surrogates) if options.surrogates else ()
        request = fitting.Request(surrogates, options.opinions, options.opinion_share, options.reading)
        return recommend(self.sample, request, self._best_surrogate(), options.seed, self._fitting_notes.append)

    def _best_surrogate(self) -> str | None:
        """By the figure that the report's table of surrogates shows."""

        def auroc(name: str) -> float:
            scores = self._measured.get(f"mixture:{name}", self.readings[name])
            rows = ~np.isnan(scores)
            return metrics.measure(scores[rows], self.sample.correct[rows], "auroc") if self.sample.can_fit(rows) else 0

        return max(self.surrogates, key=auroc, default=None)

    @cached_property
    def recommended_row(self) -> str | None:
        """The name in `methods` of what is recommended."""
        if (best := self.recommendation) is None:
            return None
        for name in (best.policy.method.name, "tiebreak"):
            usual = self._measured.get(name)
            if usual is not None and np.allclose(usual, best.scores, rtol=0, atol=1e-9, equal_nan=True):
                return name
        return RECOMMENDED

    @cached_property
    def methods(self) -> dict[str, Floats]:
        """The scores of the methods proper, without the mixtures that try the surrogates one at a time."""
        methods = {name: each for name, each in self._measured.items() if not name.startswith("mixture:")}
        if self.recommendation and self.recommended_row == RECOMMENDED:
            methods[RECOMMENDED] = self.recommendation.scores
        return methods

    @cached_property
    def summary(self) -> Json:
        sample, rows_of = self.sample, self._rows_by_dataset
        by_dataset = self._bootstrap_each_dataset(self.methods)
        replicates = self._bootstrap_overall(self._measured | self.methods)
        summary = self._table(np.ones(len(sample), bool), replicates)
        if self.options.mean_over_datasets:
            summary["accuracy"] = float(np.mean([sample.correct[rows].mean() for rows in rows_of.values()]))
        for name, each in self.mixtures.items():
            if name in summary["methods"]:
                summary["methods"][name] |= {"alpha": each.alpha, "alpha_chosen": each.chosen}
        return summary | {
            "averaging": "mean over data sets" if self.options.mean_over_datasets else "pooled",
            "reading": self.options.reading,
            "verdict": self._verdict(replicates),
            "alpha_sweep": self._sweep(),
            "surrogates": {name: self._describe_surrogate(name, replicates) for name in self.surrogates},
            "datasets": {name: self._table(rows, by_dataset[name]) for name, rows in rows_of.items() if name},
            "notes": self._notes(),
        }

    def own_answers(self, surrogate: str) -> tuple[Floats, Floats]:
        """A surrogate as a model in its own right: its best option's probability, and whether that is right."""
        confidence, right = np.full((2, len(self.sample)), np.nan)
        for row, record in enumerate(self.sample.records):
            probabilities = surrogate_probabilities(record.evidence).get(surrogate)
            if probabilities and CORRECT not in probabilities and record.gold:
                best = max(probabilities, key=probabilities.__getitem__)
                confidence[row], right[row] = probabilities[best], best == record.gold
        return confidence, right

    @cached_property
    def _measured(self) -> dict[str, Floats]:
        """A mixture at α = 0 uses no surrogate, so it earns no credit from folds that chose another α."""
        unmixed = {
            name: np.where(np.isnan(each.scores), np.nan, self._said[name])
            for name, each in self.mixtures.items()
            if each.alpha == 0
        }
        return self.scores | unmixed

    @cached_property
    def _rows_by_dataset(self) -> dict[str, Bools]:
        return {str(name): self.sample.datasets == name for name in np.unique(self.sample.datasets)}

    def _bootstrap_overall(self, scores: dict[str, Floats]) -> dict[str, Floats]:
        if not self.options.mean_over_datasets:
            return self._bootstrap(scores, np.ones(len(self.sample), bool), 0)
        datasets = self._bootstrap_each_dataset(scores).values()
        return {name: _mean([each[name] for each in datasets if name in each]) for name in scores}

    def _bootstrap_each_dataset(self, scores: dict[str, Floats]) -> dict[str, dict[str, Floats]]:
        numbered = enumerate(self._rows_by_dataset.items(), 1)
        return {name: self._bootstrap(scores, rows, number) for number, (name, rows) in numbered}

    def _bootstrap(self, scores: dict[str, Floats], rows: Bools, stream: int) -> dict[str, Floats]:
        questions = [self.sample.questions[row] for row in np.flatnonzero(rows)]
        within = {name: each[rows] for name, each in scores.items()}
        return metrics.bootstrap(within, self.sample.correct[rows], questions, self.options.seed * 10_000 + stream)

    def _table(self, rows: Bools, replicates: dict[str, Floats]) -> Json:
        methods = {
            name: {"n": int((~np.isnan(scores[rows])).sum()), **_figures(replicates[name])}
            for name, scores in self.methods.items()
            if name in replicates
        }
        if self._policy and "policy" in methods:
            methods["policy"] |= outcome(self.scores["policy"][rows], self.sample.correct[rows], self._policy.threshold)
        return {"n": int(rows.sum()), "accuracy": float(self.sample.correct[rows].mean()), "methods": methods}

    def _sweep(self) -> list[Json]:
        if not (mixed := self.mixtures.get("mixture") or self.mixtures.get("sc_mixture")):
            return []
        return [
            {"alpha": alpha, **dict(zip(METRICS, map(metrics.defined, row), strict=True))}
            for alpha, row in zip(tuning.ALPHAS, mixed.sweep, strict=True)
        ]

    def _describe_surrogate(self, name: str, replicates: dict[str, Floats]) -> Json:
        confidence, right = self.own_answers(name)
        answered = ~np.isnan(right)
        key = f"mixture:{name}" if len(self.surrogates) > 1 else "mixture"
        own = None
        if answered.any():
            questions = [self.sample.questions[row] for row in np.flatnonzero(answered)]
            measured = metrics.bootstrap({name: confidence[answered]}, right[answered] == 1, questions)[name]
            own = {"n": len(questions), "accuracy": float(right[answered].mean()), **_figures(measured)}
        return {
            "mixture": {"alpha": self.mixtures[key].alpha, **_figures(replicates[key])} if key in replicates else None,
            "own_answers": own,
            "correctness_correlation": metrics.correlation(self.sample.correct, right),
            "confidence_correlation": metrics.correlation(self.linguistic, self.readings[name]),
        }

    def _verdict(self, replicates: dict[str, Floats]) -> Json | None:
        best, row = self.recommendation, self.recommended_row
        if best is None or row is None or np.isnan((aurocs := replicates[row][:, _AUROC])[0]):
            return None
        correct = self.sample.correct
        return {
            "method": best.policy.method.name,
            "row": row,
            "alpha": best.alpha,
            "signals": list(map(label_of, best.policy.signals)),
            "surrogates": list(best.policy.signals.sources(SURROGATE.name)),
            "auroc": float(aurocs[0]),
            "auroc_interval": metrics.interval(aurocs[1:]),
            **self._gain(best.scores),
            **outcome(best.scores, correct, best.policy.threshold),
            "other_thresholds": [
                {"asked_coverage": coverage, **outcome(best.scores, correct, threshold)}
                for coverage, threshold in best.thresholds.items()
            ],
        }

    def _gain(self, scores: Floats) -> Json:
        """AUROC over the stated confidence's, on the same records and the same resamples of them."""
        both = ~np.isnan(scores + self.linguistic)
        if self.recommended_row == "linguistic" or not self.sample.can_fit(both):
            return {"gain": None, "gain_interval": None, "gain_shown": False}
        pair = {"ours": np.where(both, scores, np.nan), "stated": np.where(both, self.linguistic, np.nan)}
        replicates = self._bootstrap_overall(pair)
        gain = replicates["ours"][:, _AUROC] - replicates["stated"][:, _AUROC]
        interval = metrics.interval(gain[1:])
        shown = interval is not None and interval[0] > 0
        return {"gain": metrics.defined(gain[0]), "gain_interval": interval, "gain_shown": shown}

    def _notes(self) -> list[str]:
        sample, notes = self.sample, []
        if sample.correct.all() or not sample.correct.any():
            kind = "right" if sample.correct.all() else "wrong"
            notes.append(f"Every answer is {kind}, so there is nothing to tell apart: no AUROC, and nothing is fitted.")
        elif (distinct := len(set(sample.questions))) < MIN_TO_FIT:
            notes.append(
                f"{distinct} distinct ids are too few to fit or to trust intervals: label {MIN_TO_FIT} or more."
            )
        if disputed := sum(record.evidence.disputed for record in sample.records):
            notes.append(f"{disputed} answers were disputed. They have no stated confidence, and the service abstains.")
        if any(np.isnan(each).any() for each in self.scores.values()):
            notes.append(
                "Some records lack a signal. Each method is measured on the n records that have what it needs."
            )
        notes += (
            f"No record has the surrogate {name}." for name in self.options.surrogates if name not in self.surrogates
        )
        if self._policy:
            notes.append("The policy's figures are optimistic if it was fitted on any of these records.")
        if any(each.chosen == "in sample" for each in self.mixtures.values()):
            notes.append(
                "α was picked in sample, on the records that score it, so the mixture's figures are optimistic."
            )
        return notes + [f"In the fit: {note}" for note in self._fitting_notes]


def _figures(replicates: Floats) -> Json:
    columns = dict(zip(METRICS, replicates.T, strict=True))
    figures = {name: metrics.defined(each[0]) for name, each in columns.items()}
    return figures | {"intervals": {name: metrics.interval(each[1:]) for name, each in columns.items()}}


def _mean(replicates: list[Floats]) -> Floats:
    """The mean over those data sets in which a metric is defined."""
    return np.asarray(np.ma.masked_invalid(replicates).mean(0).filled(np.nan))
