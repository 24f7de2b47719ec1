from contextlib import closing, contextmanager

import pytest

from hil.rigs.gazebo import Gazebo


@pytest.fixture(scope="session")
def gazebo(installed_gazebo):
    """Opens a rig for a `with` block."""

    @contextmanager
    def opened(setup):
        with closing(Gazebo("", setup)) as rig:
            yield rig

    return opened
