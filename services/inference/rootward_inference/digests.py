"""Keys made from content."""

import hashlib


def digest_of(*parts: str) -> str:
    data = "".join(f"{len(part)}:{part}" for part in parts).encode(errors="replace")
    return hashlib.blake2b(data, digest_size=16).hexdigest()
