"""The cluster's search store."""
