"""The local daemon's secrets, and how commands find it."""

import fcntl
import ipaddress
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec.structs import replace

from rootward.config import Settings
from rootward.errors import Code, RootwardError, invalid
from rootward_cli.home.private_files import read_private, write_private

_SERVER_ONLY = (
    "server",
    "cluster",
    "oidc",
    "webhooks",
    "limits",
    "retention",
    "telemetry",
    "remote",
    "environment",
)
# They decide which interpreter and tools a run's commands find.
_TOOLCHAIN = ("PATH", "VIRTUAL_ENV", "CONDA_PREFIX")


class Secrets(msgspec.Struct):
    key: str
    secret: str


class Daemon(msgspec.Struct):
    url: str
    key: str
    settings: str
    """A digest of the settings that its answers depend on."""


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def secrets_file(home: Path) -> Path:
    return home / "secrets.json"


def with_secrets(settings: Settings) -> Settings:
    """The settings with a key and a secret, which are made on the first start if none are set."""
    import secrets

    server = settings.server
    if server.admin_key and server.secret:
        return settings
    own = read_private(secrets_file(settings.home), Secrets)
    if own is None:
        own = Secrets(f"rw.{secrets.token_hex(24)}", secrets.token_hex(32))
        write_private(secrets_file(settings.home), own)
    key, secret = server.admin_key or own.key, server.secret or own.secret
    return replace(settings, server=replace(server, admin_key=key, secret=secret))


def settings_digest(settings: Settings) -> str:
    import hashlib

    sections = [v for k, v in msgspec.structs.asdict(settings).items() if k not in _SERVER_ONLY]
    toolchain = [settings.environment.get(name) for name in _TOOLCHAIN]
    return hashlib.sha256(msgspec.json.encode([sections, toolchain], enc_hook=str)).hexdigest()


@contextmanager
def daemon_lock(home: Path) -> Iterator[None]:
    """Hold the lock that tells commands that a daemon is running. A crash releases it."""
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock = (home / "daemon.lock").open("w")
    except OSError as error:
        raise invalid(f"{home} can't be written ({error.strerror}); check ROOTWARD_HOME.") from None
    with lock:
        try:
            fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            message = f"A daemon serves {home} already; stop it, or set another ROOTWARD_HOME."
            raise RootwardError(Code.CONFLICT, message) from None
        withdraw(home)
        try:
            yield
        finally:
            withdraw(home)


def announce(settings: Settings, url: str) -> None:
    daemon = Daemon(url, settings.server.admin_key, settings_digest(settings))
    write_private(settings.home / "daemon.json", daemon)


def withdraw(home: Path) -> None:
    (home / "daemon.json").unlink(missing_ok=True)


def find_daemon(home: Path) -> Daemon | None:
    if not (home / "daemon.json").exists():
        return None
    try:
        with (home / "daemon.lock").open() as lock:
            fcntl.lockf(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return read_private(home / "daemon.json", Daemon)
    except OSError:
        pass
    return None
