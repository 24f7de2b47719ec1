"""Steps a second in the corridor with 360 beams: hil's whole run beside ir-sim's bare loop.

Needs `pip install ir-sim`. Every contender runs the same wall-avoiding rule. Rounds alternate, and the
median of each counts.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import irsim
import numpy as np

import hil

ROUNDS = 5
IRSIM_WORLD = """
world: {height: 2.2, width: 2.2, offset: [-1.1, -1.1], step_time: 0.2, collision_mode: stop}
robot:
  - kinematics: {name: diff}
    shape: {name: circle, radius: 0.105}
    state: [0, -0.65, 0]
    goal: [5, 5, 0]
    vel_max: [0.3, 1.5708]
    vel_min: [-0.3, -1.5708]
    sensors:
      - {name: lidar2d, range_min: 0.12, range_max: 3.5, angle_range: 6.2657, number: 360}
obstacle:
  - shape: {name: rectangle, length: 0.6, width: 0.6}
    state: [0, 0, 0]
  - shape: {name: linestring, vertices: [[-1, -1], [1, -1], [1, 1], [-1, 1], [-1, -1]]}
    state: [0, 0, 0]
"""


def turn_rate(left: float, right: float) -> float:
    return 4 * (min(float(left), 0.8) - min(float(right), 0.8))


def plain(obs: hil.Observation) -> tuple[float, float]:
    return 0.3, turn_rate(obs.ranges[55], obs.ranges[-55])


@hil.batched
def batched(obs: hil.Batch) -> np.ndarray:
    left, right = np.minimum(obs.ranges[:, [55, -55]], 0.8).T
    return np.column_stack([np.full(len(obs), 0.3), 4 * (left - right)])


def hil_rate(agent: object, episodes: int, *overrides: str) -> float:
    start = time.perf_counter()
    result = hil.run("corridor", agent, episodes=episodes, set=overrides)
    return result.steps / (time.perf_counter() - start)


def irsim_rate(world: Path, episodes: int = 10, steps: int = 85) -> float:
    env = irsim.make(str(world), display=False, disable_all_plot=True, log_level="ERROR")
    start = time.perf_counter()
    for _ in range(episodes):
        env.reset()
        for _ in range(steps):
            # Its beams start at the rear.
            ranges = env.get_lidar_scan()["ranges"]
            env.step(np.array([[0.3], [np.clip(turn_rate(ranges[235], ranges[125]), -1.57, 1.57)]]))
        assert not env.robot.collision
    return episodes * steps / (time.perf_counter() - start)


def seconds(*arguments: str) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "hil", *arguments], check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    faults = "faults={lidar_noise: {sigma: 1cm}, scan_latency: {delay: 30ms}, command_latency: {delay: 20ms}}"
    with tempfile.TemporaryDirectory() as folder:
        world = Path(folder, "corridor.yaml")
        world.write_text(IRSIM_WORLD)
        contenders: dict[str, Callable[[], float]] = {
            "ir-sim": lambda: irsim_rate(world),
            "hil, plain function": lambda: hil_rate(plain, 500),
            "hil, batched": lambda: hil_rate(batched, 4000),
            "hil, plain function, three faults": lambda: hil_rate(plain, 150, faults),
            "hil, batched, three faults": lambda: hil_rate(batched, 1500, faults),
        }
        # The first round compiles, and is dropped.
        rounds = [{name: measure() for name, measure in contenders.items()} for _ in range(ROUNDS + 1)][1:]
    rates = {name: statistics.median(each[name] for each in rounds) for name in contenders}
    for name, rate in rates.items():
        print(f"{name:36} {rate:10,.0f} steps/s {rate / rates['ir-sim']:7.1f}×")
    for arguments in (["run", "corridor"], ["--help"]):
        print(f"hil {' '.join(arguments):32} {statistics.median(seconds(*arguments) for _ in range(ROUNDS)):10.2f} s")


if __name__ == "__main__":
    main()
