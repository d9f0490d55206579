from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression

from bench import life, promise
from demur.fitting.logistic import fit_logistic
from demur.guarantee.certifying import COVERAGES, Curve, Grid, certify, p_value, passes, thresholds_at
from demur.guarantee.looks import plan
from demur.guarantee.target import Target
from demur.signals.base import Prior

EVEN = Grid(1 - COVERAGES, COVERAGES, is_round=np.zeros(len(COVERAGES), bool))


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


@pytest.mark.parametrize(("labels", "enough"), [(58, False), (59, True)])
def test_the_fewest_labels_that_can_certify(labels, enough):
    curve = Curve.of(EVEN, np.linspace(0, 1, labels), np.ones(labels, bool))
    assert (certify(curve, Target(0.05)) is not None) == enough


@pytest.mark.parametrize("labels", [100, 400, 3000])
def test_at_the_very_limit_a_threshold_passes_no_more_often_than_delta(labels):
    chance = np.random.default_rng(0)
    curves = (Curve.of(EVEN, chance.random(labels), chance.random(labels) >= 0.0501) for _ in range(2000))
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
    intercept, weights = fit_logistic(values, correct, dict.fromkeys(["linguistic", "surrogate:s"], Prior(1, 1)))
    assert [intercept, *weights] == pytest.approx([*plain.intercept_, *plain.coef_[0]], rel=0.01)


def test_with_round_thresholds_and_aimed_starts_any_false_pass_is_as_rare_as_delta():
    chance = np.random.default_rng(0)

    def any_passes():
        seen = chance.random(200)
        preview = Curve.of(grid := Grid.of(seen), seen, chance.random(200) >= 0.0501)
        return passes(Curve.of(grid, chance.random(800), chance.random(800) >= 0.0501), Target(0.05), preview).any()

    assert 0 < np.mean([any_passes() for _ in range(1500)]) <= 0.05


@given(st.floats(0.001, 0.9), st.floats(0.001, 0.5))
def test_all_looks_and_all_restarts_together_spend_no_more_than_delta(max_error, delta):
    parts = [look.delta for look in islice(plan(Target(max_error, delta)), 10)]
    assert min(parts) > 0
    assert sum(parts) / (1 - delta) <= delta * (1 + 1e-12)


def test_a_simulated_life_earns_a_promise_only_where_one_is_true():
    def lives(world):
        return [life.Simulation(life.WORLDS[world], seed, audits=2400).live() for seed in range(4)]

    assert not any(each.first_promise_at for each in lives("no valid threshold"))
    earned = lives("heavy ties")
    assert any(each.first_promise_at for each in earned)
    assert not any(each.broken for each in earned)
