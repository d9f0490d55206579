"""Every method's confidences for one model's records, and how good they are."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from demur.core.arrays import Bools, Floats
from demur.core.errors import InputError
from demur.core.evidence import CORRECT
from demur.core.methods import Reading
from demur.offline import metrics, tuning
from demur.offline.fitting import scores_under
from demur.offline.logistic import Design
from demur.offline.metrics import METRICS
from demur.offline.sample import MIN_TO_FIT, Sample
from demur.policies.mixture import TIEBREAK_ALPHA, mix
from demur.policies.policy import Policy
from demur.signals.opinion import OPINION
from demur.signals.spelling import further, signal_set, surrogate_probabilities

Json = dict[str, Any]

_AUROC = METRICS.index("auroc")
# A method measured on far fewer records than another is not compared with it.
_COMPARABLE_SHARE = 0.9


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
        self.sample, self.options = sample, options
        self.surrogates = [name for name in options.surrogates or sample.surrogates if name in sample.surrogates]
        self.readings = {name: sample.scores("surrogate", [name], options.reading) for name in self.surrogates}
        self.linguistic = linguistic = sample.scores("linguistic")
        surrogate, hybrid = sample.scores("surrogate", self.surrogates, options.reading), sample.scores("sc_hybrid")

        mixed = partial(tuning.mixture, sample, alpha=options.alpha, in_sample=options.in_sample, seed=options.seed)
        mixtures = {"mixture": mixed(linguistic, surrogate), "sc_mixture": mixed(hybrid, surrogate)}
        if len(self.readings) > 1:
            mixtures |= {f"mixture:{name}": mixed(linguistic, each) for name, each in self.readings.items()}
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
        others = further(sample.signals)
        scores |= {str(name): sample.confidences(name, options.reading) for name in others}
        signals = signal_set(
            linguistic=True, surrogates=self.surrogates, opinions=options.opinions, samples=1, others=others
        )
        scores["stacked"] = Design(sample, signals, options.reading).out_of_fold(options.opinion_share, options.seed)
        if policy:
            scores["policy"] = scores_under(policy, sample.records)
            if np.isnan(scores["policy"]).all():
                raise InputError("--policy", "no record has all the signals that it uses")
        self.scores = {name: each for name, each in scores.items() if not np.isnan(each).all()}

    @property
    def methods(self) -> list[str]:
        """The methods proper, without the mixtures that try the surrogates one at a time."""
        return [name for name in self.scores if not name.startswith("mixture:")]

    @cached_property
    def summary(self) -> Json:
        sample, everything = self.sample, np.ones(len(self.sample), bool)
        rows_of = {str(name): sample.datasets == name for name in np.unique(sample.datasets)}
        by_dataset = {name: self._bootstrap(rows, number) for number, (name, rows) in enumerate(rows_of.items(), 1)}
        if self.options.mean_over_datasets:
            replicates = {
                name: _mean([each[name] for each in by_dataset.values() if name in each]) for name in self.scores
            }
        else:
            replicates = self._bootstrap(everything, 0)
        summary = self._table(everything, replicates)
        if self.options.mean_over_datasets:
            summary["accuracy"] = float(np.mean([sample.correct[rows].mean() for rows in rows_of.values()]))
        for name, each in self.mixtures.items():
            if name in summary["methods"]:
                summary["methods"][name] |= {"alpha": each.alpha, "alpha_chosen": each.chosen}
        return summary | {
            "averaging": "mean over data sets" if self.options.mean_over_datasets else "pooled",
            "reading": self.options.reading,
            "verdict": self._recommendation(replicates),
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

    def _bootstrap(self, rows: Bools, stream: int) -> dict[str, Floats]:
        names = self.scores if rows.all() or self.options.mean_over_datasets else self.methods
        questions = [self.sample.questions[row] for row in np.flatnonzero(rows)]
        scores = {name: self.scores[name][rows] for name in names}
        return metrics.bootstrap(scores, self.sample.correct[rows], questions, self.options.seed * 10_000 + stream)

    def _table(self, rows: Bools, replicates: dict[str, Floats]) -> Json:
        methods = {
            name: {"n": int((~np.isnan(self.scores[name][rows])).sum()), **_figures(replicates[name])}
            for name in self.methods
            if name in replicates
        }
        if self._policy and "policy" in methods:
            accepted = self.scores["policy"][rows] >= self._policy.threshold
            error = float(1 - self.sample.correct[rows][accepted].mean()) if accepted.any() else None
            methods["policy"] |= {
                "threshold": self._policy.threshold,
                "coverage": float(accepted.mean()),
                "error": error,
            }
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

    def _recommendation(self, replicates: dict[str, Floats]) -> Json | None:
        """The method with the highest AUROC among those that the service can run."""
        sizes = {name: int((~np.isnan(each)).sum()) for name, each in self.scores.items()}
        aurocs = {
            name: each[:, _AUROC]
            for name, each in replicates.items()
            if name not in ("regression", "policy") and not np.isnan(each[0, _AUROC])
            if sizes[name] >= max(MIN_TO_FIT, _COMPARABLE_SHARE * max(sizes.values()))
        }
        if not aurocs:
            return None
        best = max(aurocs, key=lambda name: aurocs[name][0].round(12))
        method, _, surrogate = best.partition(":")
        gain = aurocs[best] - aurocs["linguistic"] if best != "linguistic" and "linguistic" in aurocs else None
        uses_surrogates = method not in ("linguistic", "sc_vanilla", "sc_hybrid")
        return {
            "method": method,
            "alpha": self.mixtures[best].alpha if best in self.mixtures else None,
            "surrogates": [surrogate] if surrogate else self.surrogates if uses_surrogates else [],
            "auroc": float(aurocs[best][0]),
            "auroc_interval": metrics.interval(aurocs[best][1:]),
            "gain": None if gain is None else float(gain[0]),
            "gain_interval": None if gain is None else metrics.interval(gain[1:]),
        }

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
        return notes


def _figures(replicates: Floats) -> Json:
    columns = dict(zip(METRICS, replicates.T, strict=True))
    figures = {name: metrics.defined(each[0]) for name, each in columns.items()}
    return figures | {"intervals": {name: metrics.interval(each[1:]) for name, each in columns.items()}}


def _mean(replicates: list[Floats]) -> Floats:
    """The mean over those data sets in which a metric is defined."""
    return np.asarray(np.ma.masked_invalid(replicates).mean(0).filled(np.nan))
