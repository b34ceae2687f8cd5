from contextlib import AsyncExitStack

import pytest

from rootward.bus.embedded import embedded_bus
from tests.contracts.bus import (  # noqa: F401
    TestBlobs,
    TestJobs,
    TestLocks,
    TestRecords,
    TestStreams,
)


@pytest.fixture
async def bus(tmp_path):
    async with AsyncExitStack() as resources:
        yield embedded_bus(tmp_path, resources, lease=2)
