"""Telling snapshots apart by their code, since a rebuilt index uses their numbers again."""

from rootward.v1.common_pb2 import Snapshot


def code_of(snapshot: Snapshot) -> str:
    """A value for `Scope.code`. Without a commit, it fits only this very snapshot."""
    if not snapshot.commit:
        return snapshot.created.ToJsonString()
    return f"{snapshot.commit}+{snapshot.uncommitted}" if snapshot.uncommitted else snapshot.commit
