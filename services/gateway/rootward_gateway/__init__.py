"""The public API and who may call it."""
