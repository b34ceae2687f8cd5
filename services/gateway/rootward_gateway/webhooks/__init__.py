"""What GitHub tells us: pushes, and issues that were labelled."""
