"""Which files hold credentials, judged by their paths.

None is indexed or shown by a tool. Only those that git tracks are uploaded or copied into a
workspace, because a project's tests may need them.
"""

import re
from functools import lru_cache

CREDENTIAL_FILE = "a credential file"
"""The reason that `skipped` gives."""
TRACKED_HEADER = "ROOTWARD.tracked"
"""The extended tar header by which an upload says that git tracks a credential file."""

_FOLDERS = frozenset({".aws", ".ssh", ".gnupg", ".kube", ".env", ".envs"})
_NAME = re.compile(
    r"""
    \.env(?:[._-].*)? | \.envrc(?:\..*)? | [._]netrc | \.npmrc | \.pypirc | \.pgpass | \.my\.cnf
    | \.git-credentials | \.htpasswd | \.dockercfg | \.s3cfg | \.boto | \.vault-token | \.dev\.vars
    | kubeconfig | \.?credentials\.(?:json|toml) | application_default_credentials\.json
    | (?:client_secret|service[-_]?account)[^/]*\.json | \.?secrets\.(?:json|toml)
    | id_(?:rsa|dsa|ecdsa|ed25519).*
    | .*\.(?:env|pem|key|p8|p12|pfx|ppk|jks|keystore|keytab|kdbx|kubeconfig|tfstate(?:\.backup)?)
    """,
    re.VERBOSE | re.DOTALL,
)
_SAMPLE = re.compile(r"[._-](?:example|sample|template|dist|schema)(?:\.|$)")
# Public keys, and code or documents that are merely named after a credential file.
_SUFFIXES = ".pub .md .rst .py .go .rs .rb .java .kt .cs .c .h .cpp .d.ts"
_SOURCE = tuple(_SUFFIXES.split())


@lru_cache(8192)
def is_credential_file(path: str) -> bool:
    """`path` is from the repository's root, with forward slashes."""
    *folders, name = path.lower().split("/")
    if not _FOLDERS.isdisjoint(folders) or (name == "config.json" and folders[-1:] == [".docker"]):
        return True
    return not name.endswith(_SOURCE) and bool(_NAME.fullmatch(name)) and not _SAMPLE.search(name)
