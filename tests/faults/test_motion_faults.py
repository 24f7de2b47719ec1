import math

import numpy as np
import pytest


def test_slipping_wheels_move_less_than_odometry_says(open_floor, watch):
    result, seen = watch(open_floor(faults={"wheel_slip": {"both": "20%", "after": 0.5}}), (0.5, 0))
    assert result.episodes[0].distance == pytest.approx(0.5 * 0.5 + 0.4 * 1.5)
    assert seen[-1].pose == pytest.approx((0.5 * 1.8, 0, 0), abs=1e-6)
    assert seen[-1].velocity == pytest.approx((0.5, 0), abs=1e-6)


def test_one_slipping_wheel_turns_the_robot_unnoticed(open_floor, watch):
    result, seen = watch(open_floor(faults={"wheel_slip": {"left": 0.1}}), (0.5, 0))
    assert result.episodes[0].end[2] == pytest.approx(2 * 0.05 / 0.173)
    assert seen[-1].pose == pytest.approx((0.9, 0, 0), abs=2e-3)


def test_drift_bends_what_the_agent_sees_and_not_the_truth(open_floor, watch):
    result, seen = watch(open_floor(faults={"odometry_drift": {"yaw_per_metre": 0.5}}), (0.5, 0))
    assert seen[-1].pose == pytest.approx((2 * math.sin(0.45), 2 * (1 - math.cos(0.45)), 0.45), abs=2e-4)
    assert result.episodes[0].end == pytest.approx((1, 0, 0))


def test_a_random_walk_grows_with_the_root_of_the_distance(open_floor, watch):
    faults = {"odometry_drift": {"sigma": "2 cm"}}
    _, seen = watch(open_floor(faults=faults, episodes=400, task={"time_limit": 1.1}), (0.5, 0))
    errors = [obs.pose.x - 0.5 for obs in seen if obs.time > 0.9]
    assert np.std(errors) == pytest.approx(0.02 * math.sqrt(0.5), rel=0.1)
