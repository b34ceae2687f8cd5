# Generated from rootward/v1/graph.proto by tools/generate.py. Do not edit.
from collections.abc import AsyncIterator
from typing import Protocol

from rootward.v1 import graph_pb2 as pb


class GraphService(Protocol):
    """Stores snapshots of symbols and edges, and answers questions about them. Wherever a request names a symbol, it takes an id, `path:line`, or any name that fits only one symbol; an ambiguous name is refused with its candidates. A `limit` is at most 10,000."""

    async def begin_snapshot(self, request: pb.BeginSnapshotRequest, /) -> pb.BeginSnapshotResponse:
        """Opens the next snapshot of a line as a draft, and discards any earlier draft."""

    async def write_units(self, request: pb.WriteUnitsRequest, /) -> pb.WriteUnitsResponse:
        """Adds, replaces and removes units of a draft."""

    async def publish_snapshot(self, request: pb.PublishSnapshotRequest, /) -> pb.PublishSnapshotResponse:
        """Makes a draft the line's head."""

    async def pin_snapshot(self, request: pb.PinSnapshotRequest, /) -> pb.PinSnapshotResponse:
        """Keeps a snapshot from being collected, which otherwise happens a while after it is replaced."""

    async def unpin_snapshot(self, request: pb.UnpinSnapshotRequest, /) -> pb.UnpinSnapshotResponse:
        """Gives up a pin."""

    async def delete_graph(self, request: pb.DeleteGraphRequest, /) -> pb.DeleteGraphResponse:
        """Removes a repository, with all its lines."""

    def list_units(self, request: pb.ListUnitsRequest, /) -> AsyncIterator[pb.ListUnitsResponse]:
        """Lists a snapshot's units without their text, symbols or edges."""

    async def get_snapshot(self, request: pb.GetSnapshotRequest, /) -> pb.GetSnapshotResponse:
        """Describes a snapshot, and so pins a scope that names a line's head."""

    async def get_symbol(self, request: pb.GetSymbolRequest, /) -> pb.GetSymbolResponse:
        """Finds one symbol and its code."""

    def list_symbols(self, request: pb.ListSymbolsRequest, /) -> AsyncIterator[pb.ListSymbolsResponse]:
        """Streams the symbols that pass every filter given, by path and line."""

    def list_edges(self, request: pb.ListEdgesRequest, /) -> AsyncIterator[pb.ListEdgesResponse]:
        """Streams the edges that pass every filter given."""

    async def read_file(self, request: pb.ReadFileRequest, /) -> pb.ReadFileResponse:
        """Reads a file as it was in the snapshot."""

    async def get_neighbours(self, request: pb.GetNeighboursRequest, /) -> pb.GetNeighboursResponse:
        """Lists what is one edge away from a symbol."""

    async def traverse(self, request: pb.TraverseRequest, /) -> pb.TraverseResponse:
        """Follows edges from a symbol, breadth first."""

    async def find_path(self, request: pb.FindPathRequest, /) -> pb.FindPathResponse:
        """Finds a shortest path from one symbol to another."""

    async def get_origins(self, request: pb.GetOriginsRequest, /) -> pb.GetOriginsResponse:
        """Traces the values that reach a function's parameters back through its callers."""

    async def list_entry_points(self, request: pb.ListEntryPointsRequest, /) -> pb.ListEntryPointsResponse:
        """Lists where running starts: endpoints, commands, handlers, jobs, and what nothing calls."""

    async def get_clusters(self, request: pb.GetClustersRequest, /) -> pb.GetClustersResponse:
        """Opens one level of the map of the code: clusters of files, then files, then definitions."""

    async def get_impact(self, request: pb.GetImpactRequest, /) -> pb.GetImpactResponse:
        """Finds the callers, endpoints and tests that a change can affect."""
