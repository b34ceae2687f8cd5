"""Running and scoring SWE-bench instances on this machine."""
