"""Archives that arrive in pieces, since no message may be large."""

from itertools import takewhile

from rootward.bus import Blobs, key
from rootward.errors import Code, RootwardError
from rootward.rpc.wrapper import checked_name
from rootward.v1 import gateway_pb2 as pb
from rootward_gateway.access.caller import Caller

PIECE_LIMIT = 2 << 20
PIECES = 32
_GZIP = b"\x1f\x8b"


def archive_key(tenant: str, repository: str) -> str:
    return key(tenant, "uploaded", repository)


class Uploads:
    def __init__(self, blobs: Blobs) -> None:
        self._blobs = blobs

    async def upload_piece(
        self, request: pb.UploadPieceRequest, caller: Caller
    ) -> pb.UploadPieceResponse:
        if not 1 <= request.number <= PIECES or not 0 < len(request.data) <= PIECE_LIMIT:
            message = f"An upload has pieces 1 to {PIECES}, of up to 2 MiB each; split it so."
            raise RootwardError(Code.INVALID, message)
        name = _pieces(caller.tenant, request.upload)[request.number - 1]
        await self._blobs.put_many({name: request.data})
        return pb.UploadPieceResponse()

    async def keep(self, tenant: str, upload: str, repository: str) -> None:
        """Make an upload the repository's content."""
        names = _pieces(tenant, upload)
        found = await self._blobs.get_many(names)
        pieces = [found[name] for name in takewhile(found.__contains__, names)]
        if not pieces or len(pieces) < len(found):
            message = f"Piece {len(pieces) + 1} of the upload {upload} is missing; send it."
            raise RootwardError(Code.NOT_FOUND, message)
        archive = b"".join(pieces)
        if not archive.startswith(_GZIP):
            raise RootwardError(Code.INVALID, "The upload is no gzipped tar; use `tar czf`.")
        await self._blobs.put_many({archive_key(tenant, repository): archive})

    async def drop(self, tenant: str, upload: str) -> None:
        await self._blobs.delete_under(key(tenant, "upload", upload))


def _pieces(tenant: str, upload: str) -> list[str]:
    checked_name("upload", upload)
    return [key(tenant, "upload", upload, str(number + 1)) for number in range(PIECES)]
