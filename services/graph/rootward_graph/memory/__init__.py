"""The snapshots that a server keeps in memory, so that a query need not wait for the store."""
