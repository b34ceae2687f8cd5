"""Finding code by name, role and meaning, and by likeness to other code."""
