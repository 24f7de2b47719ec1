"""The manual's examples run as written."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The other pages need Gazebo, ROS or minutes of training, and their features have tests of their own.
RUNNABLE = ["README.md", *(f"docs/{name}.md" for name in ("scenarios", "verdicts", "agents", "replay", "reports"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("name", RUNNABLE)
def test_the_examples_run(name, tmp_path):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    lines = "".join(blocks(ROOT / name, "sh")).replace("\\\n", "").splitlines()
    # A verdict of fail is an example too; an error is not.
    commands = [(["bash", "-c", line], (0, 1)) for line in lines if line.startswith(("hil ", "pytest "))]
    commands += [([sys.executable, "-c", code], (0,)) for code in blocks(ROOT / name, "python")]
    assert commands
    for command, statuses in commands:
        run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
        assert run.returncode in statuses, f"{command[-1]}\n{run.stdout}{run.stderr}"
        assert "Traceback" not in run.stderr


def test_the_first_scenario_of_the_reference_passes(cli, tmp_path):
    (tmp_path / "doorway.yaml").write_text(blocks(ROOT / "docs/scenarios.md", "yaml")[0])
    run = cli("run", "doorway.yaml", "--set", "contracts.decision_latency.at_most=200ms")
    assert run.returncode == 0, run.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]*))?\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings], anchor
