"""The same work on `sim` through each interface, small and large. A first round, which compiles, is dropped."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import gymnasium
import numpy as np

import hil


def forest(posts: int, episodes: int) -> dict[str, object]:
    """Posts at random, one to each 4 m², and a robot that roams among them for 20 s."""
    side = 2 * posts**0.5
    places = np.random.default_rng(0).uniform(0, side, (posts, 2)).round(3).tolist()
    return {
        "agent": "napvig",
        "world": {"obstacles": [{"cylinder": {"at": at, "radius": 0.1}} for at in places]},
        "task": {"kind": "roam", "start": {"x": [0, side], "y": [0, side]}, "time_limit": 20},
        "episodes": episodes,
        "contracts": {"success_rate": {"at_least": 0.5}, "collision_rate": {"at_most": 0.5}},
    }


def through_gymnasium(path: Path, episodes: int) -> None:
    """As many steps, with a constant action in place of the agent."""
    count = min(episodes, 250)
    envs = gymnasium.make_vec("hil.runner.gym:hil/Scenario-v0", count, scenario=str(path))
    envs.reset(seed=0)
    actions = np.tile(np.float32([1, 0]), (count, 1))
    for _ in range(100 * episodes // count):
        envs.step(actions)
    envs.close()


def interfaces(path: Path, episodes: int) -> dict[str, Callable[[], object]]:
    def module(*arguments: str) -> Callable[[], object]:
        command = [sys.executable, "-m", *arguments, path.name]
        return lambda: subprocess.run(command, check=True, capture_output=True, cwd=path.parent)

    return {
        "hil run": module("hil", "run"),
        "pytest": module("pytest"),
        "hil.run": lambda: hil.run(path),
        "Gymnasium": lambda: through_gymnasium(path, episodes),
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "forest.scenario.yaml")
        for index, (posts, episodes) in enumerate([(10, 30), (10, 30), (1000, 500), (1000, 5000)]):
            path.write_text(json.dumps(forest(posts, episodes)))
            for name, work in interfaces(path, episodes).items():
                start = time.perf_counter()
                work()
                if index:
                    print(f"{posts:5} posts {episodes:5} episodes  {name:10} {time.perf_counter() - start:6.2f} s")


if __name__ == "__main__":
    main()
