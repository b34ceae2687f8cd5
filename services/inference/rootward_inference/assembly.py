"""Builds the inference service."""

from rootward.services import Runtime
from rootward.v1.inference_api import InferenceService
from rootward_inference.service import Inference


def assemble(runtime: Runtime) -> InferenceService:
    return Inference(runtime)
