"""Settings of issue trackers. Their tokens serve `server.tenant`; others store credentials."""

from msgspec import Struct

from rootward.config.kinds import Url


class GitHubSettings(Struct, frozen=True, kw_only=True):
    url: Url = "https://github.com"
    """GitHub, or a GitHub Enterprise server."""
    api_url: Url = ""
    """Its REST API, if that is not where GitHub puts it."""
    token: str = ""
    """For private repositories and for writing. On github.com, `GITHUB_TOKEN` works too."""
    webhook_secret: str = ""
    """What GitHub signs webhooks with."""
    label: str = "rootward"
    """The label that starts a fix, when someone with write access puts it on an issue."""


class JiraSettings(Struct, frozen=True, kw_only=True):
    url: Url = ""
    """A Jira Cloud site or a Data Center server."""
    user: str = ""
    """On Cloud, the e-mail address that the token belongs to. Data Center needs none."""
    token: str = ""
    """An API token on Cloud, and a personal access token on Data Center."""
