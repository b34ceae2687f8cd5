"""Starting a branch's file as a copy of another's."""

import sqlite3
from contextlib import closing
from pathlib import Path

from rootward_vector.stores import OPEN
from rootward_vector.stores.sqlite import tables


def copy_snapshot(source: sqlite3.Connection, snapshot: int, target: Path) -> bool:
    """Write a file whose first snapshot is `snapshot` of the source. False if that lacks it."""
    if not tables.holds(source, snapshot):
        return False
    target.unlink(missing_ok=True)
    target.touch(mode=0o600)
    with closing(sqlite3.connect(target)) as db:
        # Nobody reads it before it is whole.
        db.execute("PRAGMA journal_mode = OFF")
        source.backup(db)
        with db:
            is_live = "since <= :at AND until > :at"
            db.execute(
                f"""UPDATE documents SET since = ({is_live}), until = iif({is_live}, {OPEN}, 0)
                    WHERE since > 1 OR until < {OPEN}""",
                {"at": snapshot},
            )
            db.execute("DELETE FROM snapshots")
            db.execute("INSERT INTO snapshots VALUES (1, true)")
            tables.touch(db)
        db.execute("PRAGMA journal_mode = WAL")
    return True
