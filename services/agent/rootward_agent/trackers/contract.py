"""What a tracker provides, and what it is given."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, Protocol

from rootward.config import Settings
from rootward.errors import forbidden
from rootward.vault import SignIn, Vault
from rootward_agent.trackers.github_app import AppTokens


class Comment(NamedTuple):
    author: str
    text: str
    changed: datetime | None = None
    """When it was written or last edited, if the tracker says."""


class Issue(NamedTuple):
    url: str
    title: str
    state: str
    text: str = ""
    comments: Sequence[Comment] = ()
    is_confidential: bool = False
    """Fewer people may read it than may see its project."""


@dataclass(frozen=True)
class Access:
    """The settings, and the credentials for trackers that one user of a tenant may use."""

    settings: Settings
    vault: Vault
    tenant: str
    remote: str = ""
    """The git URL of the current repository."""
    any_host: bool = False
    """The user named the issue on their own machine, so it may be on an unconfigured host."""
    is_confined: bool = False
    """On forges it reaches only the current repository, as a run that a webhook started does."""
    app_tokens: AppTokens = field(default_factory=AppTokens)

    @property
    def uses_settings(self) -> bool:
        """Tokens in the settings are the operator's, and would open its data to other tenants."""
        return self.tenant == self.settings.server.tenant

    async def sign_in(self, url: str, configured: SignIn) -> SignIn | None:
        if configured.password and self.uses_settings:
            return configured
        return await self.vault.covering(self.tenant, url)

    async def can_sign_in(self, site: str, token: str) -> bool:
        configured = bool(token) and self.uses_settings
        return bool(site) and (configured or await self.vault.has_any(self.tenant, site))

    def check_host(self, site: str, configured: str, variable: str) -> bool:
        """Whether `site` is the configured one, which alone may be sent a token."""
        if site.lower() == configured.rstrip("/").lower():
            return True
        if not self.any_host:
            raise forbidden(f"{site[:200]} is not a configured tracker; set {variable} to it.")
        return False


class Tracker(Protocol):
    def recognises(self, reference: str) -> bool: ...

    async def is_set_up(self) -> bool:
        """Whether the tenant can sign in, without which agents are not offered its subagent."""

    async def read(self, reference: str) -> Issue: ...

    async def search(self, words: str) -> list[Issue]: ...

    async def comment(self, reference: str, text: str, mark: str) -> None:
        """Post, without retrying. `mark` must be in the comment's text when it is read back."""

    async def move(self, reference: str, state: str) -> None: ...
