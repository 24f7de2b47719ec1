import os
from contextlib import contextmanager
from unittest.mock import patch

import pytest

from hil.errors import InputError
from tests.ros.lab import Lab


@pytest.fixture(scope="session")
def open_lab(unavailable, tmp_path_factory):
    """A context manager for a `Lab` whose graph this process is on too."""

    @contextmanager
    def opened(version):
        try:
            lab = Lab(version, tmp_path_factory.mktemp("lab"))
        except InputError as error:
            unavailable(str(error))
        with lab, patch.dict(os.environ, lab.env):
            yield lab

    return opened


@pytest.fixture
def lab(request, open_lab, monkeypatch):
    """On ROS 1, unless the test is parametrised with another version."""
    with open_lab(getattr(request, "param", 1)) as lab:
        monkeypatch.chdir(lab.folder)
        yield lab
