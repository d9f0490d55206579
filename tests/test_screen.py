import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, pearsonr

from demur.fitting.screen import Cells, classify, count_cells, screen

approx = pytest.approx


def test_the_published_packages_results_are_matched(reference, demur):
    printed = json.loads(demur("screen", reference / "data" / "validity-observations.csv", "--json").out)
    rows = list(csv.DictReader((reference / "data" / "validity-expected.csv").read_text().splitlines()))
    assert len(rows) == len(printed["models"]) == 20
    for row in rows:
        result = printed["models"][row["model"]]["linguistic"]
        assert result["tier"] == row["tier_package"].lower().replace(" ", "_")
        assert result["cells"] == {cell: int(row[cell]) for cell in "abcd"}
        assert result["auroc_interval"][0] <= result["auroc"] == approx(float(row["auroc_keep_only"]), abs=1e-5)
        assert bool(result["indices"]) == (result["tier"] != "insufficient_data")
        for name, index in result["indices"].items():
            for part, column in (("value", name), ("low", f"{name}_lo"), ("high", f"{name}_hi")):
                assert index[part] == (approx(float(row[column]), abs=1e-5) if column in row else None)
    assert printed["tiers"]["linguistic"]["valid"]["models"] == 11


@given(st.tuples(*[st.integers(5, 300)] * 4))
def test_indices_agree_with_scipy(counts):
    _, b, _, d = counts
    indices = classify(Cells(*counts))[1]
    assert (indices["L"].low, indices["L"].high) == approx(tuple(binomtest(b, b + d).proportion_ci(method="wilson")))
    r = pearsonr(np.repeat([1, 1, 0, 0], counts), np.repeat([1, 0, 1, 0], counts))
    assert (indices["r"].value, indices["r"].low) == approx((r.statistic, r.confidence_interval().low), abs=1e-6)


@pytest.mark.parametrize(
    ("counts", "tier"),
    [
        ((90, 5, 10, 4), "insufficient_data"),
        ((90, 5, 10, 5), "valid"),
        ((10, 5, 10, 20), "indeterminate"),
        ((100, 5, 100, 20), "invalid"),
        ((990, 400, 10, 5), "invalid"),
        ((70, 15, 30, 5), "indeterminate"),
        ((60, 90, 40, 10), "invalid"),
    ],
)
def test_tiers(counts, tier):
    assert classify(Cells(*counts))[0] == tier


@pytest.mark.parametrize(("values", "high"), [([0.1, 0.1, 0.1, 0.3], 1), ([0.1, 0.3, 0.3, 0.3], 3)])
def test_the_median_is_high_unless_it_is_the_lowest_value(values, high):
    assert count_cells(np.array(values), np.ones(4, bool)).a == high


@pytest.mark.parametrize(
    ("flag", "values"),
    [
        ("constant", np.full(200, 0.9)),
        ("saturated", np.r_[0.5, 0.5, 0.5, np.ones(197)]),
        ("inverted", np.tile([0.6, 0.9], 100) + np.linspace(0, 0.05, 200)),
    ],
)
def test_broken_signals_are_named(flag, values):
    result = screen(values, np.tile([True, False], 100), list(map(str, range(200))))
    assert (result.flags, flag in result.meaning) == ([flag], True)
