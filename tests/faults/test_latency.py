"""Rule 6: latency is time, not steps."""

import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

delay = st.floats(0, 0.9)
rate = st.sampled_from([2, 3.3, 5, 5.9, 10, 20])


@given(delay, rate)
def test_a_late_command_costs_exactly_its_delay(open_floor, watch, delay, rate):
    result, _ = watch(open_floor(faults={"command_latency": {"delay": delay}}, control={"rate": rate}), (0.5, 0))
    assert result.episodes[0].distance == pytest.approx(0.5 * (2 - delay), abs=1e-6)


@pytest.mark.parametrize("delay", [0.03, 0.1, 0.2, 0.23, 0.75])
def test_a_late_scan_is_exactly_as_old_as_its_delay(open_floor, watch, delay):
    _, seen = watch(open_floor(faults={"scan_latency": {"delay": delay}}), (0.5, 0))
    assert [obs.scan_age for obs in seen] == pytest.approx([delay] * len(seen))
    assert np.diff([obs.time for obs in seen]) == pytest.approx(0.2)
    assert seen[-1].ranges[0] - (3 - seen[-1].pose.x) == pytest.approx(0.5 * delay, abs=1e-6)


@given(delay, rate)
def test_late_odometry_shows_the_pose_of_exactly_that_long_ago(open_floor, watch, delay, rate):
    _, seen = watch(open_floor(faults={"odometry_latency": {"delay": delay}}, control={"rate": rate}), (0.5, 0))
    assert [obs.pose.x for obs in seen] == pytest.approx([0.5 * max(obs.time - delay, 0) for obs in seen], abs=1e-6)


@given(delay, st.floats(0, 0.5), rate, st.integers(0, 99))
def test_latency_never_shows_the_future_or_goes_back(open_floor, watch, delay, jitter, rate, seed):
    late = {"delay": delay, "jitter": jitter}
    faults = {"scan_latency": late, "odometry_latency": late}
    _, seen = watch(open_floor(faults=faults, control={"rate": rate}), (0.5, 0), seed=seed)
    began, soonest = seen[0].time, max(delay - jitter, 0)
    allowed = np.array([0.5 * max(obs.time - soonest - began, 0) for obs in seen])
    for shown in ([3 - obs.ranges[0] for obs in seen], [obs.pose.x for obs in seen]):
        assert (shown <= allowed + 1e-6).all()
        assert (np.diff(shown) >= -1e-6).all()


def test_jitter_spreads_the_age_of_scans_over_its_range(open_floor, watch):
    faults = {"scan_latency": {"delay": "50 ms", "jitter": "20 ms"}}
    ages = [obs.scan_age for obs in watch(open_floor(faults=faults, task={"time_limit": 60}))[1]]
    assert (min(ages), np.mean(ages), max(ages)) == pytest.approx((0.03, 0.05, 0.07), abs=0.002)


def test_fixed_compute_delays_commands_and_slows_the_loop(open_floor, watch):
    contracts = {"control_rate": {"at_least": 4.5}, "deadline_misses": {"at_most": 0}}
    result, seen = watch(open_floor(control={"compute": "250 ms"}, contracts=contracts), (0.5, 0))
    assert [obs.time for obs in seen] == pytest.approx(np.arange(8) * 0.25)
    assert result.episodes[0].distance == pytest.approx(0.5 * 1.75)
    assert [(each.verdict, each.value) for each in result.contracts[1:3]] == [("fail", pytest.approx(4)), ("fail", 1)]


def test_measured_compute_is_charged_to_simulated_time(open_floor, watch):
    def slow(obs):
        time.sleep(0.03 if obs.time == 0 else 0)
        return 0.5, 0

    (episode,) = watch(open_floor(control={"compute": "measured"}), slow)[0].episodes
    assert episode.latencies[0] >= 0.03
    assert episode.distance == pytest.approx(0.5 * (2 - episode.latencies[0]), abs=1e-6)
