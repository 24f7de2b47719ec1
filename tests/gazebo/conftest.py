from contextlib import closing, contextmanager

import pytest

from hil.errors import InputError
from hil.rigs.gazebo import Gazebo, install


@pytest.fixture(scope="session")
def installed(unavailable):
    try:
        return install.python()
    except InputError as error:
        unavailable(str(error))


@pytest.fixture(scope="session")
def gazebo(installed):
    """Opens a rig for a `with` block."""

    @contextmanager
    def opened(setup):
        with closing(Gazebo("", setup)) as rig:
            yield rig

    return opened
