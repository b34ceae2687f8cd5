"""A small shop with one bug, to try Rootward on."""
