"""The report's charts, each as an SVG document."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import wraps
from itertools import cycle
from typing import Any, Concatenate, NamedTuple, ParamSpec

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from demur.core.arrays import Bools, Floats
from demur.fitting.metrics import Ranking
from demur.offline.evaluation import RECOMMENDED, Evaluation

P = ParamSpec("P")

# Okabe and Ito's palette, which colour-blind readers can tell apart.
ORANGE, SKY, GREEN, BLUE, RED, PINK, GREY = "#e69f00", "#56b4e9", "#009e73", "#0072b2", "#d55e00", "#cc79a7", "#999999"
_COLOURS = (ORANGE, SKY, BLUE, PINK, RED, GREY)
# These lie so close to a method that is drawn that they would only hide it.
_NOT_DRAWN = ("tiebreak", "sc_vanilla", "regression")
# Text and axes are drawn in a colour that nothing else has, which is then swapped for the reader's theme's.
_INK = "#010203"
_THEME = b"<style>svg { color: #1c2430 } @media (prefers-color-scheme: dark) { svg { color: #e6eaf0 } }</style>"
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "demur",
    "text.parse_math": False,  # a name with dollar signs is not a formula
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "savefig.transparent": True,
    **dict.fromkeys(("text.color", "axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"), _INK),
}
_LEGEND_BESIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1), "handlelength": 1}
_BINS = 10
_MIN_BIN = 5


def _chart(draw: Callable[Concatenate[Axes, P], None]) -> Callable[P, bytes]:
    @wraps(draw)
    def svg(*arguments: P.args, **keywords: P.kwargs) -> bytes:
        with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
            figure, document = Figure(figsize=(4.8, 3.1), layout="constrained"), io.BytesIO()
            draw(figure.add_subplot(), *arguments, **keywords)
            figure.savefig(document, format="svg", metadata={"Date": None, "Creator": None})
        return document.getvalue().replace(_INK.encode(), b"currentColor").replace(b"</svg>", _THEME + b"</svg>")

    return svg


class _Line(NamedTuple):
    name: str
    scores: Floats
    correct: Bools
    style: dict[str, Any]


def _lines(evaluation: Evaluation) -> Iterator[_Line]:
    colours = cycle(_COLOURS)
    for name, scores in evaluation.methods.items():
        if name == evaluation.recommended_row:
            label = name if name == RECOMMENDED else f"{name} (recommended)"
            style = {"color": GREEN, "linewidth": 2.2, "label": label, "zorder": 3}
        elif name in _NOT_DRAWN:
            continue
        else:
            style = {"color": _INK if name == "policy" else next(colours), "linewidth": 1, "label": name}
        present = ~np.isnan(scores)
        yield _Line(name, scores[present], evaluation.sample.correct[present], style)


@_chart
def coverage(axes: Axes, evaluation: Evaluation) -> None:
    summary, shares = evaluation.summary, np.linspace(0.05, 1, 96)
    deployed = {evaluation.recommended_row: summary["verdict"], "policy": summary["methods"].get("policy")}
    for name, scores, correct, style in _lines(evaluation):
        axes.plot(shares, Ranking(scores, correct).accuracy_at(shares), **style)
        if (outcome := deployed.get(name)) and (accepted := scores >= outcome["threshold"]).any():
            axes.plot(accepted.mean(), correct[accepted].mean(), "o", color=style["color"], zorder=4)
    axes.set(xlabel="share of answers accepted", ylabel="accuracy among them")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(**_LEGEND_BESIDE)


@_chart
def reliability(axes: Axes, evaluation: Evaluation) -> None:
    axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, linestyle="--")
    for _, scores, correct, style in _lines(evaluation):
        bins = np.minimum(scores * _BINS, _BINS - 1).astype(int)
        sizes = np.bincount(bins)
        kept = sizes >= min(_MIN_BIN, sizes.max())
        means = [np.bincount(bins, each)[kept] / sizes[kept] for each in (scores, correct * 1.0)]
        axes.plot(*means, **style)
        axes.scatter(means[0], means[1], s=8 + 120 * sizes[kept] / sizes.sum(), color=style["color"])
    axes.set(xlabel="confidence", ylabel="accuracy")
    axes.legend(**_LEGEND_BESIDE)


@_chart
def alpha_sweep(axes: Axes, sweep: Sequence[Mapping[str, float]]) -> None:
    alphas = [row["alpha"] for row in sweep]
    axes.plot(alphas, [row["auc"] for row in sweep], "o-", color=BLUE, label="ties accepted together")
    axes.plot(alphas, [row["auc_randomized"] for row in sweep], "--", color=GREY, label="ties broken at random")
    axes.set(xlabel="α, from the main model alone to the surrogate alone", ylabel="AUC")
    axes.legend()


@_chart
def stated_confidences(axes: Axes, evaluation: Evaluation) -> None:
    stated, correct = evaluation.linguistic, evaluation.sample.correct
    split = [stated[~np.isnan(stated) & outcome] for outcome in (~correct, correct)]
    edges = np.linspace(-0.005, 1.005, 102).tolist()
    axes.hist(split, edges, stacked=True, color=[RED, SKY], label=["wrong", "right"])
    axes.set(xlabel="stated confidence", ylabel="answers")
    axes.legend()


@_chart
def mistakes(axes: Axes, points: Floats, main_right: Bools, surrogate_right: Floats) -> None:
    """`surrogate_right` is NaN where the surrogate has no answer of its own."""
    main, surrogate = ~main_right, surrogate_right == 0
    for label, rows, colour in (
        ("no mistake", ~main & ~surrogate, "#99999955"),
        ("only the surrogate wrong", ~main & surrogate, SKY),
        ("the main model wrong", main & ~surrogate, ORANGE),
        ("both wrong", main & surrogate, "#d1243b"),
    ):
        if rows.any():
            axes.scatter(
                points[rows, 0],
                points[rows, 1],
                s=9,
                color=colour,
                linewidths=0,
                label=f"{label} ({rows.sum()})",
                rasterized=True,
            )
    axes.set(xticks=[], yticks=[])
    axes.figure.set_dpi(160)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=2)
