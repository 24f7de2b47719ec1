import pytest


@pytest.fixture(scope="session")
def planted(fixtures):
    """The path of one of the scenarios whose agents have known limits."""
    return lambda name: str(fixtures / "search" / f"{name}.scenario.yaml")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
