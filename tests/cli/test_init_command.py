import subprocess
import sys


def test_the_starter_project_passes_at_once_and_is_never_overwritten(cli, tmp_path):
    assert cli("init", "my röbot").returncode == 0
    project = tmp_path / "my röbot"
    tested = subprocess.run([sys.executable, "-m", "pytest"], cwd=project, capture_output=True, text=True, check=False)
    assert (tested.returncode, "6 passed" in tested.stdout) == (0, True), tested.stdout

    (project / "agent.py").write_text("mine")
    assert cli("init", "my röbot").returncode == 2
    assert (project / "agent.py").read_text() == "mine"
