import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from hil.search import paired


@given(st.integers(0, 3000), st.integers(1, 3000))
def test_on_outcomes_it_is_the_exact_binomial_test(gained, lost):
    differences = np.repeat([1.0, -1.0, 0.0], [gained, lost, 5])
    expected = stats.binomtest(gained, gained + lost, alternative="greater").pvalue
    assert paired.p_above(differences) == pytest.approx(expected, abs=1e-9)


@given(st.lists(st.integers(-16, 16), max_size=9))
def test_on_amounts_it_counts_every_flip(sizes):
    # With a largest size of 16, whole numbers lie on the test's grid.
    differences = np.array([*sizes, 16], float)
    flips = np.array(list(itertools.product([-1, 1], repeat=len(differences))))
    assert paired.p_above(differences * 0.37) == pytest.approx(np.mean(flips @ differences >= differences.sum()))


def test_holm_steps_down():
    assert paired.holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_the_intervals_cover_the_truth():
    random = np.random.default_rng(0)
    differences = random.normal(size=12)
    assert paired.mean_interval(differences) == pytest.approx(stats.ttest_1samp(differences, 0).confidence_interval())
    trials = random.choice([-1.0, 0.0, 1.0], (2000, 60), p=[0.12, 0.86, 0.02])
    assert 0.93 < np.mean([low < -0.1 < high for low, high in map(paired.share_interval, trials)]) < 0.98
