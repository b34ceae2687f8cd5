"""Rootward's own check of a patch. It takes nothing that the model ran or said on trust."""

from rootward_agent.verification.verifier import affected_tests, check_failure, verify

__all__ = ["affected_tests", "check_failure", "verify"]
