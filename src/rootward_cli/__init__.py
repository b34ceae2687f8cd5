"""The `rootward` command, and the one place that wires the services together."""
