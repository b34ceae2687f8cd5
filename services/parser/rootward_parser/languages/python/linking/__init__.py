"""From operations to edges, by working out what each value may be."""
