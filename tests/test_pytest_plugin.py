from xml.etree import ElementTree

import pytest

SCENARIO = """
agent: agent.py:act
task: {kind: roam, start: {y: [0, 1]}, time_limit: 1}
episodes: 30
contracts:
  success_rate: {at_least: 0.9}
  distance: {at_least: 1 m}
  time: {at_least: 1 s, rigs: [robot]}
"""
AGENT = """
with open("runs.txt", "a") as runs:
    runs.write("run ")
def act(obs): return 0.1, 0
def crashes(obs): return 1 / (obs.episode - 29), 0
"""


@pytest.fixture
def project(pytester):
    (pytester.path / "lab.scenario.yaml").write_text(SCENARIO)
    (pytester.path / "agent.py").write_text(AGENT)
    return pytester


@pytest.mark.parametrize("workers", ["0", "2"])
def test_each_contract_is_an_item_and_the_scenario_runs_once(project, workers):
    run = project.runpytest_subprocess("-n", workers, "--junitxml=out.xml", "--hil-seed=5")
    run.assert_outcomes(passed=3, failed=1, skipped=1)
    run.stdout.fnmatch_lines(["*mean 0.095 m; needs at least 1 m", "*hil run lab.scenario.yaml --seed 5 --episode *"])
    assert (project.path / "runs.txt").read_text() == "run "
    case = ElementTree.parse(project.path / "out.xml").find(".//testcase[@name='success_rate']")
    properties = {each.get("name"): each.get("value") for each in case.iter("property")}
    assert (properties["seed"], properties["rig"], properties["value"]) == ("5", "sim", "1.0")
    assert float(properties["bound"]) == pytest.approx(0.05 ** (1 / 30))


def test_a_crashed_agent_fails_whichever_item_is_chosen(project):
    run = project.runpytest_subprocess("--hil-agent=agent.py:crashes", "-k", "collision_rate")
    run.assert_outcomes(failed=1)
    run.stdout.fnmatch_lines(["*ZeroDivisionError*agent.py:5"])


def test_a_run_that_cannot_start_is_an_error_and_not_a_failure(project):
    project.runpytest_subprocess("--hil-agent=absent.py:act").assert_outcomes(errors=5)


def test_a_bad_file_is_a_collection_error_with_its_line(project):
    (project.path / "lab.scenario.yaml").write_text(SCENARIO.replace("distance", "distanse"))
    run = project.runpytest_subprocess()
    run.assert_outcomes(errors=1)
    run.stdout.fnmatch_lines(['*lab.scenario.yaml:7: unknown contract "distanse"*'])
