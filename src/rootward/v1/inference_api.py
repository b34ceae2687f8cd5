# Generated from rootward/v1/inference.proto by tools/generate.py. Do not edit.
from collections.abc import AsyncIterator
from typing import Protocol

from rootward.v1 import inference_pb2 as pb


class InferenceService(Protocol):
    """The only caller of models."""

    async def get_model(self, request: pb.GetModelRequest, /) -> pb.GetModelResponse:
        """Describes the chat model. Fails with the reason `no_model` if none is configured."""

    def chat(self, request: pb.ChatRequest, /) -> AsyncIterator[pb.ChatResponse]:
        """Streams one reply; the last message holds all of it. A prompt that does not fit fails with the reason `context_overflow`."""

    async def embed(self, request: pb.EmbedRequest, /) -> pb.EmbedResponse:
        """Turns texts into vectors. Fails with the reason `no_embedder` if the model can't be had."""

    def enrich(self, request: pb.EnrichRequest, /) -> AsyncIterator[pb.EnrichResponse]:
        """Describes, tags and embeds a snapshot's symbols. The last message holds the result."""

    async def list_tags(self, request: pb.ListTagsRequest, /) -> pb.ListTagsResponse:
        """Lists the vocabulary of role tags."""

    async def explain_edge(self, request: pb.ExplainEdgeRequest, /) -> pb.ExplainEdgeResponse:
        """Has the chat model say why an edge exists and what flows along it."""

    async def explain_dependents(self, request: pb.ExplainDependentsRequest, /) -> pb.ExplainDependentsResponse:
        """Has the chat model say what each direct dependent expects of a symbol."""

    async def delete_enrichment(self, request: pb.DeleteEnrichmentRequest, /) -> pb.DeleteEnrichmentResponse:
        """Removes a repository's descriptions and explanations, and the tenant's cache of vectors."""
