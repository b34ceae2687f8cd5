"""What signs in to private repositories, encrypted under the server's secret."""

import hmac
import os

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from rootward.bus import Records, key
from rootward.errors import Code, RootwardError
from rootward.rpc.wrapper import checked_name
from rootward.v1 import gateway_pb2 as pb
from rootward_gateway.access.caller import Caller
from rootward_gateway.paging import page_of
from rootward_gateway.repositories.urls import is_below, plain_url

LENGTH_LIMIT = 8000


class _Stored(msgspec.Struct):
    credential: bytes
    nonce: bytes
    sealed: bytes


class Credentials:
    def __init__(self, records: Records, secret: str) -> None:
        self._records = records
        self._cipher = AESGCM(hmac.digest(secret.encode(), b"credentials", "sha256"))

    async def sign_in(self, tenant: str, name: str, url: str) -> tuple[str, str]:
        """The user name and the password for a URL."""
        record = await self._records.get(_key(tenant, name))
        if record is None:
            raise RootwardError(Code.NOT_FOUND, f"There is no credential {name}; store it first.")
        stored = msgspec.msgpack.decode(record.value, type=_Stored)
        credential = pb.Credential.FromString(stored.credential)
        if not is_below(url, credential.url):
            message = f"The credential {name} is for {credential.url} alone; name another."
            raise RootwardError(Code.FORBIDDEN, message)
        try:
            bound = record.key.encode() + stored.credential
            password = self._cipher.decrypt(stored.nonce, stored.sealed, bound)
        except InvalidTag:
            message = f"The credential {name} was stored under another secret; store it again."
            raise RootwardError(Code.NOT_READY, message) from None
        return credential.username, password.decode()

    async def put_credential(
        self, request: pb.PutCredentialRequest, caller: Caller
    ) -> pb.PutCredentialResponse:
        name, both = _key(caller.tenant, request.name), request.username + request.password
        if not request.password or len(both) > LENGTH_LIMIT or not both.isprintable():
            message = f"A credential needs a password on one line, of {LENGTH_LIMIT:,} at most."
            raise RootwardError(Code.INVALID, message)
        credential = pb.Credential(
            name=request.name, url=plain_url(request.url), username=request.username or "git"
        )
        credential.updated.GetCurrentTime()
        described, nonce = credential.SerializeToString(), os.urandom(12)
        # Bound to its tenant and URL, so that it opens for no other even if it is moved.
        sealed = self._cipher.encrypt(nonce, request.password.encode(), name.encode() + described)
        await self._records.put(name, msgspec.msgpack.encode(_Stored(described, nonce, sealed)))
        return pb.PutCredentialResponse(credential=credential)

    async def list_credentials(
        self, request: pb.ListCredentialsRequest, caller: Caller
    ) -> pb.ListCredentialsResponse:
        records, token = await page_of(self._records, key(caller.tenant, "credential"), request)
        stored = (msgspec.msgpack.decode(record.value, type=_Stored) for record in records)
        return pb.ListCredentialsResponse(
            credentials=[pb.Credential.FromString(each.credential) for each in stored],
            next_page_token=token,
        )

    async def delete_credential(
        self, request: pb.DeleteCredentialRequest, caller: Caller
    ) -> pb.DeleteCredentialResponse:
        name = _key(caller.tenant, request.name)
        if await self._records.get(name) is None:
            raise RootwardError(Code.NOT_FOUND, f"There is no credential {request.name}.")
        await self._records.delete(name)
        return pb.DeleteCredentialResponse()


def _key(tenant: str, name: str) -> str:
    return key(tenant, "credential", checked_name("credential", name))
