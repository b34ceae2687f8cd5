import os

import pytest

from rootward.errors import Reason, RootwardError
from rootward_parser.sources.git import Git


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs Linux")
def test_a_full_disk_is_not_blamed_on_the_repository_or_the_network(repository):
    git = Git(os.environ, 30, lambda: None).at(str(repository({"a.py": ""})))

    with pytest.raises(RootwardError, match="is full; free some space") as raised:
        git.run("archive", "--output=/dev/full", "HEAD")

    assert raised.value.reason == Reason.DISK_FULL
