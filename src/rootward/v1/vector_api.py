# Generated from rootward/v1/vector.proto by tools/generate.py. Do not edit.
from collections.abc import AsyncIterator
from typing import Protocol

from rootward.v1 import vector_pb2 as pb


class VectorService(Protocol):
    """Keeps the text and vector indexes, and ranks code for a query or a bug report."""

    async def begin_text(self, request: pb.BeginTextRequest, /) -> pb.BeginTextResponse:
        """Opens a snapshot for writing, and discards whatever was written under its number or above."""

    async def write_text(self, request: pb.WriteTextRequest, /) -> pb.WriteTextResponse:
        """Adds, replaces and removes the words of files."""

    async def write_meanings(self, request: pb.WriteMeaningsRequest, /) -> pb.WriteMeaningsResponse:
        """Stores descriptions, tags and vectors of a published snapshot's symbols."""

    async def delete_text(self, request: pb.DeleteTextRequest, /) -> pb.DeleteTextResponse:
        """Removes a repository, with all its lines."""

    async def get_coverage(self, request: pb.GetCoverageRequest, /) -> pb.GetCoverageResponse:
        """Says whether a snapshot's words are held, so that a lost index gets rebuilt."""

    def list_meanings(self, request: pb.ListMeaningsRequest, /) -> AsyncIterator[pb.ListMeaningsResponse]:
        """Streams the meanings that a snapshot's symbols have."""

    async def search(self, request: pb.SearchRequest, /) -> pb.SearchResponse:
        """Finds code by name, role and meaning."""

    async def find_similar(self, request: pb.FindSimilarRequest, /) -> pb.FindSimilarResponse:
        """Finds code that follows the same pattern as a symbol."""

    async def locate(self, request: pb.LocateRequest, /) -> pb.LocateResponse:
        """Ranks the files and functions most likely to hold the fault that a report describes."""
