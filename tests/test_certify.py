import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression

from bench import promise
from demur.offline.logistic import fit_logistic
from demur.policies.guarantee import COVERAGES, Curve, Target, certify, p_value, thresholds_at


@given(st.integers(0, 500), st.integers(0, 40), st.floats(0.001, 0.5))
def test_the_p_value_is_the_binomial_tail(right, wrong, rate):
    assert p_value(wrong, right + wrong, rate) == pytest.approx(binom.cdf(wrong, right + wrong, rate))


@given(st.lists(st.integers(1, 20), min_size=1, max_size=60), st.floats(0.01, 1))
def test_a_threshold_accepts_the_fewest_whole_groups_that_reach_its_coverage(steps, coverage):
    scores = np.array(steps) / 20
    (threshold,) = thresholds_at(scores, np.array([coverage]))
    accepted = scores >= threshold
    assert accepted.mean() >= coverage - 1e-9 > (scores > scores[accepted].min()).mean() - 1e-9
    assert threshold not in scores


@pytest.mark.parametrize(("labels", "passes"), [(58, False), (59, True)])
def test_the_fewest_labels_that_can_certify(labels, passes):
    curve = Curve.of(1 - COVERAGES, np.linspace(0, 1, labels), np.ones(labels, bool))
    assert (certify(curve, Target(0.05)) is not None) == passes


@pytest.mark.parametrize("labels", [100, 400, 3000])
def test_at_the_very_limit_a_threshold_passes_no_more_often_than_delta(labels):
    chance = np.random.default_rng(0)
    curves = (Curve.of(1 - COVERAGES, chance.random(labels), chance.random(labels) >= 0.0501) for _ in range(2000))
    assert 0 < np.mean([certify(curve, Target(0.05)) is not None for curve in curves]) <= 0.05


@pytest.mark.parametrize("name", promise.WORLDS)
def test_the_promise_holds_from_records_to_policy(name):
    certified, broken = promise.simulate(promise.WORLDS[name], runs=60)
    assert broken <= 0.05
    assert certified > 0.1 or name == "no valid threshold"


def test_with_many_labels_the_stack_forgets_its_prior():
    chance = np.random.default_rng(0)
    values = chance.normal(3, [1, 4], size=(100_000, 2))
    correct = chance.random(100_000) < 1 / (1 + np.exp(-(4 + values @ [-1.0, 0.3])))
    plain = LogisticRegression(C=np.inf, tol=1e-8).fit(values, correct)
    intercept, weights = fit_logistic(values, correct, ["linguistic", "surrogate:s"])
    assert [intercept, *weights] == pytest.approx([*plain.intercept_, *plain.coef_[0]], rel=0.01)
