"""The embedded search store: FTS5 holds the postings, and NumPy scores them."""
