# Generated from rootward/v1/gateway.proto by tools/generate.py. Do not edit.
from collections.abc import AsyncIterator
from typing import Protocol

from rootward.v1 import gateway_pb2 as pb


class GatewayService(Protocol):
    """What the gateway serves itself. It also passes on every other service's methods that have a `role`. In a paged request, a `page_size` of zero means 50 and the most is 200; the last page has no `next_page_token`."""

    async def get_caller(self, request: pb.GetCallerRequest, /) -> pb.GetCallerResponse:
        """Says who the caller is."""

    async def add_repository(self, request: pb.AddRepositoryRequest, /) -> pb.AddRepositoryResponse:
        """Adds a repository and queues its indexing."""

    async def upload_piece(self, request: pb.UploadPieceRequest, /) -> pb.UploadPieceResponse:
        """Takes one piece of a gzipped tar, for AddRepository or RefreshRepository to name."""

    async def list_repositories(self, request: pb.ListRepositoriesRequest, /) -> pb.ListRepositoriesResponse:
        """Lists repositories by name."""

    async def get_repository(self, request: pb.GetRepositoryRequest, /) -> pb.GetRepositoryResponse:
        """Describes a repository and how far its indexing has come."""

    def watch_repository(self, request: pb.WatchRepositoryRequest, /) -> AsyncIterator[pb.WatchRepositoryResponse]:
        """Streams a repository's state, now and at each change, until no work on it is left."""

    async def list_skipped(self, request: pb.ListSkippedRequest, /) -> pb.ListSkippedResponse:
        """Lists the files that the last indexing left out."""

    async def refresh_repository(self, request: pb.RefreshRepositoryRequest, /) -> pb.RefreshRepositoryResponse:
        """Queues a new indexing of a repository."""

    async def delete_repository(self, request: pb.DeleteRepositoryRequest, /) -> pb.DeleteRepositoryResponse:
        """Removes a repository from every store, with its runs."""

    def index_local(self, request: pb.IndexLocalRequest, /) -> AsyncIterator[pb.IndexLocalResponse]:
        """Indexes a folder or URL as the user who runs the local daemon, which then watches the folder. Any other server refuses it."""

    async def create_key(self, request: pb.CreateKeyRequest, /) -> pb.CreateKeyResponse:
        """Makes an API key. Its secret is in this reply alone."""

    async def list_keys(self, request: pb.ListKeysRequest, /) -> pb.ListKeysResponse:
        """Lists keys, without their secrets."""

    async def revoke_key(self, request: pb.RevokeKeyRequest, /) -> pb.RevokeKeyResponse:
        """Revokes a key. Every gateway refuses it within two seconds."""

    async def put_credential(self, request: pb.PutCredentialRequest, /) -> pb.PutCredentialResponse:
        """Stores, encrypted, what signs in to private repositories."""

    async def list_credentials(self, request: pb.ListCredentialsRequest, /) -> pb.ListCredentialsResponse:
        """Lists credentials, without their passwords."""

    async def delete_credential(self, request: pb.DeleteCredentialRequest, /) -> pb.DeleteCredentialResponse:
        """Forgets a credential."""

    async def list_audit(self, request: pb.ListAuditRequest, /) -> pb.ListAuditResponse:
        """Lists every call that could change something or was forbidden, oldest first."""

    async def list_dead_letters(self, request: pb.ListDeadLettersRequest, /) -> pb.ListDeadLettersResponse:
        """Lists the jobs that were given up."""

    async def settle_dead_letter(self, request: pb.SettleDeadLetterRequest, /) -> pb.SettleDeadLetterResponse:
        """Takes a job off that list, and may queue it again."""

    async def get_usage(self, request: pb.GetUsageRequest, /) -> pb.GetUsageResponse:
        """Sums up the model tokens of each recent UTC day."""
