import pytest

from hil_agents.learning.training import train

# Enough to pass through every part of a run, and no more.
BRIEF = ["recipe.warm_up=200", "recipe.evaluation_episodes=4", "recipe.evaluate_every.steps=300", "recipe.slots=2"]


@pytest.fixture
def brief(tmp_path):
    """Trains for a moment in a folder of the test's, and gives the result."""

    def run(folder="out", scenario="corridor", algo="td3", overrides=(), **arguments):
        arguments = {"steps": 500, "episodes": "5"} | arguments
        return train(tmp_path / folder, scenario=scenario, algo=algo, overrides=[*BRIEF, *overrides], **arguments)[0]

    run.overrides = BRIEF
    return run
