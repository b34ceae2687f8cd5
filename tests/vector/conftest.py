import pytest

from tests.repositories import index
from tests.vector.shop import FILES


@pytest.fixture
def shop(repository):
    return repository(FILES, git=False)


@pytest.fixture
async def scope(runtime, shop):
    return await index(runtime.services, shop)
