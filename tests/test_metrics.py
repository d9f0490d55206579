import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score

from demur.fitting.metrics import Ranking, bootstrap, interval, measure

approx = pytest.approx


def answers(max_size):
    score = st.sampled_from([0.0, 0.5, 0.9, 1.0]) | st.floats(0, 1)
    pairs = st.lists(st.tuples(score, st.booleans()), min_size=1, max_size=max_size)
    return pairs.map(lambda each: tuple(map(np.array, zip(*each, strict=True))))


@given(answers(60))
def test_auroc_agrees_with_scikit_learn(sample):
    scores, correct = sample
    expected = roc_auc_score(correct, scores) if len(set(correct)) == 2 else np.nan
    assert measure(scores, correct, "auroc") == approx(expected, nan_ok=True)


@given(st.integers(0, 1000), st.integers(1, 20))
def test_ece_agrees_with_scikit_learn(seed, per_bin):
    chance = np.random.default_rng(seed)
    scores, correct = chance.random(10 * per_bin), chance.random(10 * per_bin) < 0.7
    accuracy, confidence = calibration_curve(correct, scores, n_bins=10, strategy="quantile", pos_label=True)
    assert measure(scores, correct, "ece") == approx(np.abs(accuracy - confidence).mean())


@given(answers(45))
def test_ece_shares_a_tied_group_among_its_bins(sample):
    scores, correct = sample
    gaps = [score - correct[scores == score].mean() for score in sorted(scores)]
    assert measure(*sample, "ece") == approx(sum(abs(each.sum()) for each in np.array_split(gaps, 10)) / len(gaps))


@given(answers(40))
def test_auc_accepts_a_whole_tied_group(sample):
    scores, correct = sample
    assert measure(*sample, "auc") == approx(np.mean([correct[scores >= each].mean() for each in scores]))


@given(answers(5))
def test_randomized_auc_is_the_mean_over_every_order_of_ties(sample):
    scores, correct = sample
    orders = [sorted(each, key=lambda row: -scores[row]) for each in itertools.permutations(range(len(scores)))]
    curves = [correct[order].cumsum() / np.arange(1, len(order) + 1) for order in orders]
    assert measure(*sample, "auc_randomized") == approx(np.mean(curves))


def test_accuracy_at_a_coverage_inside_a_tie():
    ranking = Ranking(np.repeat([1.0, 0.5], 4), np.array([1, 1, 1, 1, 1, 0, 1, 0], bool))
    assert ranking.accuracy_at(np.array([0.5, 0.75, 1])) == approx([1, 5 / 6, 0.75])


@given(answers(20), st.integers(0, 1000))
def test_counts_stand_for_a_resample(sample, seed):
    scores, correct = sample
    drawn = np.random.default_rng(seed).integers(len(scores), size=(3, len(scores)))
    counts = np.array([np.bincount(each, minlength=len(scores)) for each in drawn])
    expected = [Ranking(scores[each], correct[each]).metrics()[0] for each in drawn]
    np.testing.assert_allclose(Ranking(scores, correct).metrics(counts), expected, atol=1e-12)


def test_intervals_cover_a_known_auroc_even_with_repeated_questions():
    chance, covered = np.random.default_rng(0), 0
    for run in range(200):
        correct = chance.random(150) < 0.7
        scores = np.tile(chance.normal(size=150) + correct, 3)  # AUROC is Φ(1/√2)
        replicates = bootstrap({"m": scores}, np.tile(correct, 3), list(map(str, range(150))) * 3, run)["m"]
        low, high = interval(replicates[1:, 2])
        covered += low <= 0.7602 <= high
    assert 180 <= covered < 200
