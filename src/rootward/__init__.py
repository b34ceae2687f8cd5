"""The kernel that every Rootward service shares, and the public Python client."""
