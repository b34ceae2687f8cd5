"""Fetching a commit from a git URL into a bare clone, which is only a cache."""

import os
import re
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import unquote, urlsplit

from rootward.errors import Code, Reason, RootwardError, invalid, not_found
from rootward.network import Network
from rootward.network.git import git_failure, git_variables
from rootward.v1.parser_pb2 import Source
from rootward_parser.sources.commits import Commit
from rootward_parser.sources.git import Git, GitFailed

PROTOCOLS = ("https", "http", "ssh", "git", "file")
IDLE_SECONDS = 7 * 24 * 3600
"""A clone that is unused for this long is removed."""
RESOLVE_SECONDS = 30

_PLACES = ("", "refs/", "refs/tags/", "refs/heads/")
_SCP = re.compile(r"\w[\w.-]*@\w[\w.-]*:(?![-:])\S+")
_HELPER = (
    '!f() { test "$1" = get && printf "username=%s\\npassword=%s\\n"'
    ' "$ROOTWARD_GIT_USERNAME" "$ROOTWARD_GIT_PASSWORD"; }; f'
)
_REFUSED = re.compile(
    "Authentication failed|could not read (Username|Password)|Permission denied|error: 40[13]"
)
_ABSENT = re.compile("not found|does not appear to be a git repository|not exported|error: 404")
_NO_SUCH_REF = re.compile("couldn't find remote ref|not our ref|unadvertised|shallow capabilities")
_REDIRECTED = re.compile(r"^warning: redirecting to (\S+)", re.MULTILINE)
_FETCHED = "refs/rootward/fetched"
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules")
_BRANCHES, _TAGS = "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"


@dataclass(frozen=True)
class Remote:
    url: str
    """Holds no credentials."""
    username: str = field(default="", repr=False)
    password: str = field(default="", repr=False)

    @classmethod
    def of(cls, source: Source) -> "Remote":
        url, username, password = source.url, source.username, source.password
        if not _SCP.fullmatch(url):
            try:
                parts = urlsplit(url)
            except ValueError:
                raise _malformed() from None
            user, _, host = parts.netloc.rpartition("@")
            named = host or parts.scheme == "file"
            if not named or parts.scheme not in PROTOCOLS or parts.query or parts.fragment:
                raise _malformed()
            if unquote(host).startswith("-") or unquote(user).startswith("-"):
                raise _malformed()
            if not url.startswith(f"{parts.scheme}://") or re.search(r"[\0-\x1f]", url):
                raise _malformed()
            name, _, secret = user.partition(":")
            if parts.scheme in ("http", "https"):
                username, password = username or unquote(name), password or unquote(secret)
                url = f"{parts.scheme}://{host}{parts.path}"
            elif secret:
                url = f"{parts.scheme}://{name}@{host}{parts.path}"
        if re.search(r"[\0\r\n]", username + password):
            raise invalid("A git username or password can't hold a line break; correct it.")
        return cls(url.rstrip("/"), username, password)

    def fetch(self, ref: str, clone: Path, git: Git, network: Network) -> Commit:
        """Fetch a ref, or the default branch. The caller holds the repository's lock."""
        git = _open_clone(clone, git)
        if re.fullmatch("[0-9a-f]{40}", ref) and git.commit(_FETCHED) == ref:
            return Commit(git, ref)
        with self._online(git, clone, network) as online:
            commit = self._fetch(ref or "HEAD", git, online)
        if commit:
            return Commit(git, commit)
        if ref:
            message = f"{self.url} has no branch, tag or commit `{ref}`; check the name."
        else:
            message = f"{self.url} has no default branch with a commit; name a branch."
        raise not_found(message, Reason.NO_REF)

    def fetch_history(self, commit: str, clone: Path, git: Git, network: Network) -> Git:
        """Fetch a commit with its ancestors, and the tags. The caller holds the clone's lock."""
        git = _open_clone(clone, git)
        fetch = *_FETCH, "--prune", "--update-shallow", "--", self.url, _TAGS
        with self._online(git, clone, network) as online:
            try:
                online.run(*fetch, f"+{commit}:{_FETCHED}")
            except GitFailed as error:
                if not _NO_SUCH_REF.search(str(error)):
                    raise
                online.run(*fetch, _BRANCHES)
        if not git.commit(commit):
            raise not_found(f"{self.url} no longer has the commit {commit[:12]}.", Reason.NO_REF)
        return git

    def resolve(self, refs: Sequence[str], git: Git, network: Network) -> dict[str, str]:
        """The commit of each branch or tag that the remote has, by the rules of `git fetch`."""
        # No repository, so that the folder which the service runs in configures nothing.
        git = replace(git.bare(os.devnull), timeout=min(git.timeout, RESOLVE_SECONDS))
        patterns = [f"{ref}{peeled}" for ref in refs for peeled in ("", "^{}")]
        with self._online(git, None, network) as online:
            lines = online.line("ls-remote", "--", self.url, *patterns).splitlines()
        listed = {name: commit for commit, _, name in (line.partition("\t") for line in lines)}
        found = {}
        for ref in refs:
            names = (f"{place}{ref}{peeled}" for place in _PLACES for peeled in ("^{}", ""))
            if commit := next(filter(None, map(listed.get, names)), ""):
                found[ref] = commit
        return found

    def moved_to(self, git: Git, network: Network) -> str:
        """Where the host redirects to, as forges do after a repository is renamed."""
        if not self.url.startswith("http"):
            return ""
        with self._online(git.bare(os.devnull), None, network) as online:
            found = _REDIRECTED.search(online.warnings("ls-remote", "--", self.url, "HEAD"))
        return found[1] if found else ""

    def _fetch(self, ref: str, git: Git, online: Git) -> str:
        try:
            online.run(*_FETCH, "--depth=1", "--", self.url, f"+{ref}:{_FETCHED}")
            return git.commit(_FETCHED)
        except GitFailed as error:
            if not _NO_SUCH_REF.search(str(error)):
                raise
            if "shallow" not in str(error) and not re.fullmatch(r"[0-9a-f]{4,64}", ref):
                return ""
        # Only the whole history can resolve a short commit id, and some servers give nothing less.
        shallow = git.line("rev-parse", "--is-shallow-repository") == "true"
        refs = [_BRANCHES, _TAGS]
        if ref == "HEAD":
            refs, ref = [f"+HEAD:{_FETCHED}"], _FETCHED
        online.run(*_FETCH, "--prune", *["--unshallow"] * shallow, "--", self.url, *refs)
        return git.commit(ref)

    def _own_bundle(self, git: Git) -> str:
        """The authorities that the user's git settings name for this URL."""
        if not self.url.startswith("https://"):
            return ""
        asking = "config", "--path", "--get-urlmatch", "http.sslCAInfo", self.url
        return os.fsdecode(git.run(*asking, ok_status=1)).strip()

    @contextmanager
    def _online(self, git: Git, clone: Path | None, network: Network) -> Iterator[Git]:
        """A git that reaches the remote, and whose failures are explained."""
        try:
            with git_variables(network, self.url, self._own_bundle(git)) as route:
                yield self._authorised(git, route)
        except GitFailed as error:
            if blocked := git_failure(network, self.url, str(error)):
                raise blocked from None
            failure = self._explain(str(error))
            if clone and failure.code == Code.UNAVAILABLE:
                shutil.rmtree(clone, ignore_errors=True)  # The clone itself may be at fault.
            raise failure from None

    def _authorised(self, git: Git, route: dict[str, str]) -> Git:
        options, variables = git.options, route | {"GIT_ALLOW_PROTOCOL": ":".join(PROTOCOLS)}
        if (self.username or self.password) and self.url.startswith("http"):
            # Emptying the list keeps other helpers from storing the password, and naming the
            # host keeps it from one that the server redirects to.
            parts = urlsplit(self.url)
            helper = f"credential.{parts.scheme}://{parts.netloc}.helper={_HELPER}"
            options += ("-c", "credential.helper=", "-c", helper)
            variables["ROOTWARD_GIT_USERNAME"] = self.username or "x-access-token"
            variables["ROOTWARD_GIT_PASSWORD"] = self.password
        return replace(git, options=options, variables=variables)

    def _explain(self, cause: str) -> RootwardError:
        if secret := self.password or self.username:
            cause = cause.replace(secret, "***")
        if _REFUSED.search(cause):
            message = f"{self.url} refused access or does not exist; check the URL and credentials."
            return invalid(message, Reason.GIT_REFUSED)
        if _ABSENT.search(cause):
            return not_found(f"{self.url} is no git repository; check the URL.")
        message = f"{self.url} can't be fetched ({cause}); check the URL and the network."
        return RootwardError(Code.UNAVAILABLE, message)


def _malformed() -> RootwardError:
    # The URL is not repeated, since it may hold a password.
    forms = ", ".join(f"{protocol}://" for protocol in PROTOCOLS)
    return invalid(f"That is not a git URL; give one that starts with {forms} or user@host:.")


def _open_clone(clone: Path, git: Git) -> Git:
    clone.mkdir(parents=True, exist_ok=True, mode=0o700)
    clone.touch()
    for other in clone.parent.iterdir():
        with suppress(FileNotFoundError):
            if other.stat().st_mtime < time.time() - IDLE_SECONDS:
                shutil.rmtree(other, ignore_errors=True)
    for left_by_a_kill in [*clone.glob("*.lock"), *clone.glob("refs/**/*.lock")]:
        left_by_a_kill.unlink(missing_ok=True)
    try:
        git.run("init", "--quiet", "--bare", "--template=", str(clone))
    except GitFailed as error:
        shutil.rmtree(clone, ignore_errors=True)
        message = f"git can't make a clone in {clone} ({error}); check ROOTWARD_HOME and try again."
        raise RootwardError(Code.INTERNAL, message) from None
    return git.bare(str(clone))
