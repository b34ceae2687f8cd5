"""What the user and the agent say about a patch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from rootward.v1.verification_pb2 import Reproduction


@dataclass(frozen=True)
class Claim:
    """None of it can waive a test."""

    report: str = ""
    test: str = ""
    """The user's command, which must pass with the patch."""
    suite: str = ""
    """The user's command to run in place of the whole suite."""
    script_reason: str = ""
    """Why no test of the project can hold the fault."""
    reproduction: Reproduction | None = None
    """The agent's own."""
    by_agent: bool = False
    is_applied: bool = False
    """The patch is the user's working tree, for which they install the dependencies."""
    test_reasons: Mapping[str, str] = field(default_factory=dict)
    """Why existing tests had to change, by their names."""
    root_cause: Sequence[str] = ()
    """The ids of the symbols in which the agent placed the fault."""
