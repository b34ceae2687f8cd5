"""Pushing a patch as a branch, from a scratch repository and never from the user's."""

import base64
import subprocess
import tempfile
from collections.abc import Mapping
from pathlib import Path

from rootward.errors import Code, RootwardError
from rootward.git import run_git
from rootward.vault import SignIn

TRANSFER_SECONDS = 600
_NETWORK = ("_proxy", "ssl_cert_file", "ssl_cert_dir", "git_ssl_cainfo")


def push_patch(
    url: str,
    sign_in: SignIn,
    environment: Mapping[str, str],
    *,
    base: str,
    branch: str,
    patch: str,
    message: str,
) -> None:
    """One commit on the tip of `base`. A branch that is there already is left alone."""
    basic = base64.b64encode(":".join(sign_in).encode()).decode()
    # As variables, which unlike arguments other users of the machine can't read.
    options = {"http.extraHeader": f"Authorization: Basic {basic}", "http.followRedirects": "false"}
    variables = {k: v for k, v in environment.items() if k.lower().endswith(_NETWORK)}
    variables |= {"GIT_TERMINAL_PROMPT": "0", "GIT_CONFIG_COUNT": str(len(options))}
    for number, (name, value) in enumerate(options.items()):
        variables |= {f"GIT_CONFIG_KEY_{number}": name, f"GIT_CONFIG_VALUE_{number}": value}

    with tempfile.TemporaryDirectory() as scratch:

        def git(*arguments: str, stdin: str = "") -> str:
            data = stdin.encode(errors="surrogateescape")
            said = run_git(
                Path(scratch), *arguments, stdin=data, variables=variables, timeout=TRANSFER_SECONDS
            )
            return said.decode().strip()

        def transfer(*arguments: str) -> str:
            try:
                return git(*arguments)
            except subprocess.TimeoutExpired:
                raise RootwardError(Code.TIMEOUT, f"{url} took too long; try again.") from None
            except RootwardError as error:
                told = f"{error.message}; check that the token may push to {url}."
                raise RootwardError(Code.UNAVAILABLE, told) from None

        git("init", "-q", "--bare")
        if transfer("ls-remote", "--", url, f"refs/heads/{branch}"):
            return
        transfer("fetch", "-q", "--depth=1", "--no-tags", "--", url, f"refs/heads/{base}")
        git("read-tree", "FETCH_HEAD")
        try:
            git("apply", "--cached", "--whitespace=nowarn", stdin=patch)
        except RootwardError:
            told = (
                f"The patch does not apply to {base} on GitHub; push your work or name its branch."
            )
            raise RootwardError(Code.NOT_READY, told) from None
        commit = git("commit-tree", git("write-tree"), "-p", "FETCH_HEAD", stdin=message)
        transfer("push", "-q", "--", url, f"{commit}:refs/heads/{branch}")
