"""One self-contained HTML report."""

import base64
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import jinja2
import numpy as np

from demur.core.arrays import Floats
from demur.fitting.screen import mean_auroc_by_tier, screen_records
from demur.offline import wording
from demur.offline.deployment import configuration
from demur.offline.evaluation import Evaluation, Json
from demur.offline.report import charts


@dataclass(frozen=True)
class Chart:
    title: str
    caption: str
    svg: bytes

    @property
    def address(self) -> str:
        return f"data:image/svg+xml;base64,{base64.b64encode(self.svg).decode()}"


def render(
    evaluations: Mapping[str, Evaluation],
    embeddings: Mapping[str, Floats],
    notes: list[str],
    commands: Mapping[str, str] | None = None,
) -> str:
    """`embeddings` holds a vector for each question id whose text is known. `commands` fit each model's policy."""
    summaries = {model: each.summary for model, each in evaluations.items()}
    screens = {model: screen_records(each.sample.records, each.options.reading) for model, each in evaluations.items()}
    points = _flatten(embeddings)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    templates.filters["figure"] = wording.figure
    return templates.get_template("report.html").render(
        summaries=summaries,
        screens=screens,
        tiers=mean_auroc_by_tier(screens.values()).get("linguistic", {}),
        charts={model: _charts(each, points) for model, each in evaluations.items()},
        surrogates=list(dict.fromkeys(name for each in summaries.values() for name in each["surrogates"])),
        heat=_across(summaries, lambda surrogate: surrogate["mixture"] and surrogate["mixture"]["auroc"]),
        correlations=_across(summaries, lambda surrogate: surrogate["correctness_correlation"]),
        notes=notes,
        commands=commands or {},
        configurations={model: _configuration(model, evaluations[model]) for model in commands or ()},
        wording=wording,
    )


def _configuration(model: str, evaluation: Evaluation) -> str:
    assert evaluation.recommendation is not None
    stamp = {key: value for record in evaluation.sample.records for key, value in (record.stamp or {}).items()}
    return configuration(model, evaluation.recommendation.policy, stamp, wording.policy_name(model))


def _charts(evaluation: Evaluation, points: Mapping[str, Floats]) -> list[Chart]:
    drawn = [
        Chart("Coverage against accuracy", "The fewer are accepted, the more of them are right. Dots mark thresholds.",
              charts.coverage(evaluation)),
        Chart("Reliability", "On the diagonal, confidence is probability. Larger dots hold more answers.",
              charts.reliability(evaluation)),
    ]  # fmt: skip
    if sweep := evaluation.summary["alpha_sweep"]:
        drawn.append(Chart("The α sweep", "In sample, and averaged over data sets.", charts.alpha_sweep(sweep)))
    if len(stated := np.unique(evaluation.linguistic[~np.isnan(evaluation.linguistic)])):
        caption = f"The model used {len(stated)} distinct values."
        drawn.append(Chart("Stated confidences", caption, charts.stated_confidences(evaluation)))
    sample = evaluation.sample
    if rows := [row for row, question in enumerate(sample.questions) if question in points]:
        recommended = evaluation.summary["verdict"]
        surrogate = next(iter((recommended and recommended["surrogates"]) or evaluation.surrogates), "")
        caption = "Questions with like wording lie close together." + (surrogate and f" The surrogate is {surrogate}.")
        placed = np.array([points[sample.questions[row]] for row in rows])
        svg = charts.mistakes(placed, sample.correct[rows], evaluation.own_answers(surrogate)[1][rows])
        drawn.append(Chart("Map of mistakes", caption, svg))
    return drawn


def _flatten(embeddings: Mapping[str, Floats]) -> dict[str, Floats]:
    """Project onto the first two principal components."""
    if len(embeddings) < 3:
        return {}
    vectors = np.array(list(embeddings.values()))
    vectors -= vectors.mean(0)
    return dict(zip(embeddings, vectors @ np.linalg.svd(vectors, full_matrices=False).Vh[:2].T, strict=True))


def _across(
    summaries: Mapping[str, Json], pick: Callable[[Json], float | None]
) -> dict[str, dict[str, tuple[float, float]]]:
    """A model-by-surrogate table of values, each with its shade: 0 for the row's lowest and 1 for its highest."""
    table = {}
    for model, summary in summaries.items():
        row = {name: value for name, each in summary["surrogates"].items() if (value := pick(each)) is not None}
        if row:
            low, spread = min(row.values()), max(row.values()) - min(row.values())
            table[model] = {name: (value, (value - low) / spread if spread else 1.0) for name, value in row.items()}
    return table
