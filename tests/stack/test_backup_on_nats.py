import pytest

from tests.gateway.conftest import git_host, serve  # noqa: F401
from tests.gateway.test_backup import round_trip
from tests.stack.nats import nats_server

pytestmark = pytest.mark.stack


@pytest.mark.parametrize("direction", ["into NATS", "out of NATS"])
async def test_a_backup_moves_between_the_profiles(nats, serve, tmp_path, direction):  # noqa: F811
    profiles = [{}, {"HOME": tmp_path / "other", "NATS_URL": nats.url}]
    await round_trip(serve, tmp_path, *profiles[:: 1 if direction == "into NATS" else -1])


@pytest.fixture
def nats(tmp_path):
    with nats_server(tmp_path) as server:
        yield server
