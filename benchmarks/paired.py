"""The thesis's scenarios against `hil serve`, beside the same episodes on sim.

    ci/isolated python benchmarks/paired.py 1|2 [EPISODES] [SCENARIO...]

The robot drives back to each start. ROS 2 runs with a base that never stops, and so with `hil guard`.
"""

import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1]))

import hil
from tests.ros.lab import Lab

SCENARIOS = ("point_to_point", "path_following", "corridor", "corridor_burger")
PLAIN = ["contracts.success_rate.confidence=none", "contracts.collision_rate.confidence=none"]


def compare(version, count, name):
    with TemporaryDirectory() as folder, Lab(version, folder) as lab:
        os.environ |= lab.env
        lab.serve(name, *["--never-stops"] * (version == 2))
        on = lab.robot(model="turtlebot3_burger" if "burger" in name else "dei_turtlebot", reset="drive")
        if version == 2:
            lab.guard()
        live = hil.run(name, on=on, episodes=count, set=PLAIN, arm=True, out=folder)
    simulated = hil.run(name, episodes=count, set=PLAIN)
    print(f"{name}, ROS {version}: {live.verdict}; on sim: {simulated.verdict}. {live.error}")
    for pair in zip(live.episodes, simulated.episodes, strict=False):
        print("  " + "   on sim: ".join(f"{each.outcome} {each.time:.1f} s {each.distance:.3f} m" for each in pair))
    return [each.outcome for each in live.episodes] == [each.outcome for each in simulated.episodes]


def main(version, count=3, *names):
    alike = [compare(int(version), int(count), name) for name in names or SCENARIOS]
    return not all(alike)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
