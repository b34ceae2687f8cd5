import pytest

from tests.agent.computer.desk import Desk


@pytest.fixture
def desk(runtime, repository):
    """Opens a computer on a new repository. Keyword arguments are sandbox settings."""

    async def make(files, **settings):
        return await Desk.open(runtime, repository(files), **settings)

    return make
