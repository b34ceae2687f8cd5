"""The inference service. Each model is loaded on first use."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable
from functools import cached_property
from typing import TYPE_CHECKING

from rootward.services import Runtime
from rootward.v1 import inference_pb2 as pb
from rootward_inference.relay import relayed

if TYPE_CHECKING:
    from rootward_inference.chat.model import ChatModel


class Inference:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    @cached_property
    def _chat_model(self) -> ChatModel:
        from rootward_inference.chat.model import ChatModel

        return ChatModel(self._runtime)

    async def get_model(self, request: pb.GetModelRequest) -> pb.GetModelResponse:
        return await self._chat_model.describe(request.model)

    def chat(self, request: pb.ChatRequest) -> AsyncIterator[pb.ChatResponse]:
        async def work(emit: Callable[[pb.ChatResponse], None]) -> pb.ChatResponse:
            return pb.ChatResponse(reply=await self._chat_model.complete(request, emit))

        return relayed(work)
