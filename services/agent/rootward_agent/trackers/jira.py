"""Jira Cloud and Data Center."""

import base64
import re
from typing import Any, NamedTuple

from msgspec import Struct

from rootward.errors import invalid
from rootward.network import Network
from rootward.vault import SignIn
from rootward_agent.trackers.contract import Access, Comment, Issue
from rootward_agent.trackers.jira_text import as_document, as_wiki, plain
from rootward_agent.trackers.web_api import WebApi

MOST_COMMENTS = 3000
_BRIEF = "summary,status,security"
_KEY = r"(?P<key>[A-Z][A-Z0-9_]+-\d{1,12})"
_FORMS = (
    re.compile(_KEY),
    re.compile(rf"(?P<site>https?://[\w.:/-]+?)/browse/{_KEY}(?:[/?#].*)?", re.A),
    re.compile(rf"(?P<site>https?://[\w.:-]+)/\S*[?&]selectedIssue={_KEY}(?:&.*)?", re.A),
)


class _Named(Struct, rename="camel"):
    name: str = ""
    display_name: str = ""


class _Fields(Struct):
    summary: str
    status: _Named | None = None
    description: Any = None
    environment: Any = None
    security: Any = None


class _Issue(Struct):
    key: str
    fields: _Fields


class _Property(Struct):
    key: str
    value: Any = None


class _Comment(Struct, rename="camel"):
    body: Any = None
    author: _Named | None = None
    visibility: Any = None
    jsd_public: bool = True
    properties: list[_Property] = []

    @property
    def is_public(self) -> bool:
        """Not kept to a role, a group or a service desk's agents: a pull request would quote it."""
        desk = next((p.value for p in self.properties if p.key == "sd.public.comment"), None)
        is_internal = isinstance(desk, dict) and desk.get("internal") in (True, "true")
        return self.jsd_public and not self.visibility and not is_internal


class _Transition(Struct):
    id: str
    name: str
    to: _Named


class _Reply(Struct, rename="camel"):
    """The parts that we read of several replies."""

    deployment_type: str = ""
    total: int = 0
    comments: list[_Comment] = []
    issues: list[_Issue] = []
    transitions: list[_Transition] = []


class _Site(NamedTuple):
    url: str
    api: WebApi
    cloud: bool


class Jira:
    def __init__(self, access: Access) -> None:
        self._access = access
        self._settings = access.settings.jira

    def recognises(self, reference: str) -> bool:
        return any(form.fullmatch(reference) for form in _FORMS)

    async def is_set_up(self) -> bool:
        return await self._access.can_sign_in(self._settings.url, self._settings.token)

    async def _site(self, url: str = "") -> _Site:
        url, headers = url or self._settings.url.rstrip("/"), {}
        root = url
        if not url:
            raise invalid("No Jira is configured; set ROOTWARD_JIRA_URL.")
        if self._access.check_host(url, self._settings.url, "ROOTWARD_JIRA_URL"):
            root = self._settings.api_url.rstrip("/") or url
            configured = SignIn(self._settings.user, self._settings.token.strip())
            if sign_in := await self._access.sign_in(url, configured):
                basic = base64.b64encode(":".join(sign_in).encode()).decode()
                by_mail = "@" in sign_in.username
                headers["authorization"] = (
                    f"Basic {basic}" if by_mail else f"Bearer {sign_in.password}"
                )
        remedy = "set a valid ROOTWARD_JIRA_TOKEN (with ROOTWARD_JIRA_USER on Cloud)"
        if root == url and url.endswith(".atlassian.net"):
            remedy += ", and ROOTWARD_JIRA_API_URL if it has scopes"
        network = Network.of(self._access.settings)
        older, newer = (
            WebApi("Jira", f"{root}/rest/api/{n}", headers, remedy, network) for n in (2, 3)
        )
        cloud = (await older.get(_Reply, "serverInfo")).deployment_type == "Cloud"
        return _Site(url, newer if cloud else older, cloud)

    async def _find(self, reference: str) -> tuple[_Site, str]:
        for form in _FORMS:
            if match := form.fullmatch(reference):
                return await self._site(match.groupdict().get("site", "")), f"issue/{match['key']}"
        raise invalid("Name the ticket by its key, such as APP-12, or its URL.")

    async def read(self, reference: str) -> Issue:
        site, path = await self._find(reference)
        issue = await site.api.get(_Issue, path, fields=f"{_BRIEF},description,environment")
        listed = list[_Comment]()
        while len(listed) < MOST_COMMENTS:
            page = await site.api.get(
                _Reply, f"{path}/comment", startAt=len(listed), maxResults=100, expand="properties"
            )
            listed += page.comments
            if not page.comments or len(listed) >= page.total:
                break
        comments = [
            Comment(each.author.display_name if each.author else "anonymous", plain(each.body))
            for each in listed
            if each.is_public
        ]
        texts = filter(None, map(plain, (issue.fields.description, issue.fields.environment)))
        return _brief(site, issue)._replace(text="\n\n".join(texts), comments=comments)

    async def search(self, words: str) -> list[Issue]:
        site, terms = await self._site(), " ".join(re.findall(r"\w+", words[:200].lower()))
        page = await site.api.get(
            _Reply,
            "search/jql" if site.cloud else "search",
            jql=f'text ~ "{terms}" ORDER BY updated DESC',
            fields=_BRIEF,
            maxResults=20,
        )
        return [_brief(site, issue) for issue in page.issues]

    async def comment(self, reference: str, text: str, mark: str) -> None:
        site, path = await self._find(reference)
        body = (as_document if site.cloud else as_wiki)(f"{text}\n\n{mark}")
        await site.api.send("POST", f"{path}/comment", body={"body": body})

    async def move(self, reference: str, state: str) -> None:
        site, path = await self._find(reference)
        now = _brief(site, await site.api.get(_Issue, path, fields=_BRIEF)).state
        if now.casefold() == state.casefold():
            return
        offered = (await site.api.get(_Reply, f"{path}/transitions")).transitions
        for each in offered:
            if state.casefold() in (each.to.name.casefold(), each.name.casefold()):
                await site.api.send(
                    "POST", f"{path}/transitions", body={"transition": {"id": each.id}}
                )
                return
        ways = ", ".join(each.to.name for each in offered) or "no other state"
        raise invalid(f"From {now} it can move to: {ways}.")


def _brief(site: _Site, issue: _Issue) -> Issue:
    state = issue.fields.status.name if issue.fields.status else ""
    url, is_confidential = f"{site.url}/browse/{issue.key}", bool(issue.fields.security)
    return Issue(url, issue.fields.summary, state, is_confidential=is_confidential)
