"""How names and bytes become the properties of nodes."""

from base64 import b64encode
from hashlib import blake2b

from rootward.bus import key
from rootward.v1.common_pb2 import Scope
from rootward_graph.stores import UnitPart
from rootward_graph.stores.memgraph.bolt import VERSION


class Keys:
    """Every indexed property has the tenant and the repository hashed into it, or the branch too.

    So one index look-up is also the check of ownership, and a key is short however long the id.
    """

    def __init__(self, scope: Scope) -> None:
        self._shared = key(scope.tenant, scope.repository)
        self._own = key(scope.tenant, scope.repository, scope.line)
        self.repository, self.branch = self.of(""), self.of_unit("")

    def of(self, name: str) -> str:
        """For an id or a bare name, which is the same in all branches."""
        return _hashed(f"{self._shared}\n{name}")

    def of_unit(self, path: str) -> str:
        return _hashed(f"{self._own}\n{path}")

    def of_content(self, part: UnitPart) -> str:
        """Equal for the versions that can stand for each other."""
        return self.of(f"{part.digest} {part.content_hash} {part.path}")


def _hashed(text: str) -> str:
    # During an upgrade, a replica of the earlier format still writes to the same server.
    return packed(blake2b(text.encode(), digest_size=15, person=b"%d" % VERSION).digest())


def packed(data: bytes) -> str:
    """Memgraph has no type for bytes."""
    return b64encode(data).decode()
