"""benchmarks/soak.py tries every mishap twenty times on both versions; these are one try of each kind of cure."""

import pytest

import hil
from tests.ros.mishaps import MISHAPS, Range

pytestmark = [pytest.mark.ros, pytest.mark.realtime]


def test_the_base_receives_zero_within_half_a_second(lab):
    place = Range(lab)
    for mishap in ("hang", "SIGKILL", "killed guard", "dead master"):
        seconds, run = place.suffer(mishap)
        assert seconds < 0.5, mishap
        assert MISHAPS[mishap] in (None, run.process.returncode), run.output
    assert [each["outcome"] for each in run.result["episodes"]] == ["rig_error"]

    # Killing a run does not make its episode vanish.
    killed = sorted(lab.folder.glob("runs/*"))[1]
    resumed = hil.run("circle.yaml", on=place.on, resume=killed, excuse="")
    assert (resumed.verdict, [each.outcome for each in resumed.episodes]) == ("fail", ["interrupted"])


@pytest.mark.parametrize("lab", [2], indirect=True)
def test_a_base_that_never_stops_needs_the_guard_on_the_robot_which_covers_a_cut_link(lab):
    lab.split()
    place = Range(lab, never_stops=True)
    refused = place.run()
    assert (refused.wait(), "did not halt within 1.5 s" in refused.output) == (3, True), refused.output
    assert not any(linear for _, linear, _ in place.witness.since())
    assert place.witness.since()[-1][1:] == (0, 0)

    assert lab.hil("guard", "lab.yaml", "--bundle", "guard.pyz").wait() == 0
    lab.start(lab.python, "guard.pyz", aboard=True).says("Guarding")
    seconds, run = place.suffer("cut link")
    assert seconds < 0.5
    assert (run.process.returncode, run.result["episodes"][0]["outcome"]) == (3, "rig_error")
