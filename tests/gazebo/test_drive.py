import pytest
from hypothesis import given
from hypothesis import strategies as st

from hil.rigs.gazebo.drive import Drive
from hil.rigs.gazebo.pace import Pace
from hil.world.description import World
from hil.world.geometry import Geometry
from hil.world.robot import Robot


def burger(rate):
    return Robot.model_validate({"preset": "turtlebot3_burger", "lidar": {"preset": "lds01", "rate": rate}})


@given(st.floats(0.5, 1000))
def test_gazebos_scan_period_is_whole_milliseconds_and_whole_steps(rate):
    pace = Pace.of(burger(rate), Geometry(World()))
    milliseconds = 1000 * pace.gazebo_step * pace.steps_per_scan
    assert milliseconds == pytest.approx(round(milliseconds))
    assert pace.step * pace.steps_per_scan == pytest.approx(1 / rate)
    assert pace.step <= 0.025 + 1e-9


@given(st.floats(1, 40), st.lists(st.floats(0, 2), max_size=10))
def test_the_wheels_roll_the_ramps_length_however_time_is_cut(rate, cuts):
    robot = burger(rate)
    pace = Pace.of(robot, Geometry(World()))
    drive = Drive(robot, pace)
    wheels = [step for until in [*sorted(cuts), 2] for step in drive.follow([0.2, 0], until)]
    rolled = sum(left for left, _ in wheels) * 0.033 * pace.gazebo_step
    assert rolled + drive.pending[0] == pytest.approx(0.2 * 2 - 0.2**2 / 2)
