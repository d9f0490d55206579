"""The README's plot: the share of wrong answers among those accepted, as the mean over the recorded models.

python -m bench.plot RECORDS.jsonl docs/errors.svg
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from demur.core.arrays import Floats
from demur.core.records import by_model
from demur.fitting.logistic import Design
from demur.fitting.metrics import Ranking
from demur.fitting.sample import Sample
from demur.offline.files.records import read_records
from demur.offline.report.charts import BLUE, GREEN, ORANGE
from demur.signals.formats import signal_set

SHARES = np.linspace(0.1, 1, 91)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("records", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--surrogate", default="llama-2-70b")
    parser.add_argument("--opinion", default="gemma-4-31b")
    arguments = parser.parse_args()

    def stacked(*opinions: str) -> Callable[[Sample], Floats]:
        signals = signal_set(linguistic=True, surrogates=[arguments.surrogate], opinions=opinions)
        return lambda sample: Design(sample, signals, "answer").out_of_fold()

    samples = [Sample(records) for records in by_model(read_records(arguments.records, print)).values()]
    figure = Figure(figsize=(6.4, 3.3), layout="constrained")
    axes = figure.add_subplot(xlabel="answers accepted", ylabel="wrong among them")
    for label, colour, score in (
        ("the model's own confidence", ORANGE, lambda sample: sample.scores("linguistic")),
        ("and a surrogate", BLUE, stacked()),
        ("and a second model's opinion", GREEN, stacked(arguments.opinion)),
    ):
        accuracy = np.mean([Ranking(score(sample), sample.correct).accuracy_at(SHARES) for sample in samples], axis=0)
        axes.plot(SHARES, 1 - accuracy, color=colour, label=label, linewidth=2)
    axes.set_ylim(bottom=0)
    axes.spines[["top", "right"]].set_visible(False)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.legend(frameon=False)
    with mpl.rc_context({"svg.hashsalt": "demur"}):
        figure.savefig(arguments.out, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
