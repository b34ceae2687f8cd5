"""Builds the service."""

from rootward.services import Runtime
from rootward_inference.service import Inference


def assemble(runtime: Runtime) -> Inference:
    return Inference(runtime)
