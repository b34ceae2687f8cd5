"""GitLab, where a pull request is called a merge request."""

from collections.abc import Sequence
from datetime import datetime
from urllib.parse import quote

from msgspec import Struct

from rootward.errors import Code, RootwardError, ignoring
from rootward.v1.tracker_pb2 import HostedRepository
from rootward_agent.trackers.contract import Comment, Issue
from rootward_agent.trackers.forges.contract import (
    SEGMENT,
    Item,
    Project,
    Pull,
    Remark,
    Repository,
    Review,
)

DRAFT = "Draft: "
"""A title that starts so makes a draft."""
DEVELOPER = 30
"""The lowest access level that may push."""
# The system notes with which a review ends.
_REQUESTED, _APPROVED = "requested changes", "approved this merge request"
_UNREAD = "[The comments are left out: GitLab shows them only to someone who has a token.]"


class _User(Struct):
    id: int
    username: str


class _Member(Struct):
    access_level: int = 0
    state: str = "active"


class _About(Struct):
    id: int
    path_with_namespace: str
    default_branch: str | None = None
    archived: bool | None = False
    empty_repo: bool = False
    visibility: str = "public"
    forked_from_project: dict[str, object] | None = None
    permissions: dict[str, _Member | None] = {}


class _Ticket(Struct):
    """An issue or a merge request."""

    iid: int
    web_url: str
    title: str
    state: str
    description: str | None = None
    draft: bool = False
    confidential: bool = False
    project_id: int = 0
    source_project_id: int | None = None

    def brief(self) -> Issue:
        state = "open" if self.state == "opened" else self.state
        return Issue(self.web_url, self.title, state, is_confidential=self.confidential)

    def pull(self) -> Pull:
        return Pull(self.web_url, self.iid, self.state == "opened", self.draft)


class _Position(Struct):
    new_path: str | None = None
    new_line: int | None = None


class _Note(Struct):
    id: int
    body: str | None = None
    author: _User | None = None
    updated_at: datetime | None = None
    system: bool = False
    internal: bool | None = False
    resolved: bool | None = None
    position: _Position | None = None

    @property
    def is_public(self) -> bool:
        """An internal note is hidden from some who can read a merge request that would quote it."""
        return not self.system and not self.internal

    def remark(self) -> Remark:
        place = self.position or _Position()
        return Remark(self.body or "", place.new_path or "", place.new_line)


class GitLab(Project):
    NAME = rf"{SEGMENT}(?:/{SEGMENT}){{1,21}}?"
    ITEM = r"(?:-/)?(?:issues|work_items|(?P<pull>merge_requests))"
    USERNAME = "oauth2"

    @staticmethod
    def api_of(site: str) -> str:
        return f"{site}/api/v4"

    @property
    def _root(self) -> str:
        return f"projects/{quote(self.name, safe='')}"

    def _path(self, item: Item) -> str:
        return f"{self._root}/{'merge_requests' if item.is_pull else 'issues'}/{item.number}"

    async def repository(self) -> Repository:
        about = await self.api.get(_About, self._root)
        levels = [each.access_level for each in about.permissions.values() if each]
        may_push = max(levels) >= DEVELOPER if levels else None
        name, branch = about.path_with_namespace, about.default_branch or ""
        return Repository(
            name, branch, may_push, bool(about.archived), about.visibility == "public"
        )

    async def repositories(self, page: int) -> tuple[list[HostedRepository], bool]:
        name, query = quote(self.name, safe=""), {"order_by": "id", "sort": "asc"}
        try:
            own = query | {"include_subgroups": "true", "with_shared": "false"}
            listed, has_more = await self._page(
                list[_About], f"groups/{name}/projects", page, **own
            )
        except RootwardError as error:
            if error.code != Code.NOT_FOUND or "/" in self.name:
                raise
            path = f"users/{name}/projects"
            listed, has_more = await self._page(list[_About], path, page, **query)
        return [
            HostedRepository(
                id=str(each.id),
                url=f"{self.site}/{each.path_with_namespace}",
                path=each.path_with_namespace,
                default_branch=each.default_branch or "",
                archived=bool(each.archived),
                fork=each.forked_from_project is not None,
                empty=each.empty_repo,
            )
            for each in listed
        ], has_more

    async def has_branch(self, name: str) -> bool:
        return await self._exists(f"{self._root}/repository/branches/{quote(name, safe='')}")

    async def can_write(self, login: str) -> bool | None:
        for user in await self.api.get(list[_User], "users", username=login):
            with ignoring(Code.NOT_FOUND):
                member = await self.api.get(_Member, f"{self._root}/members/all/{user.id}")
                return member.state == "active" and member.access_level >= DEVELOPER
        return False

    async def _notes(self, item: Item) -> list[_Note]:
        path = f"{self._path(item)}/notes"
        return await self._listed(_Note, path, order_by="created_at", sort="asc")

    async def read(self, item: Item) -> Issue:
        ticket = await self.api.get(_Ticket, self._path(item))
        issue = ticket.brief()._replace(text=ticket.description or "")
        try:
            notes = await self._notes(item)
        except RootwardError as error:
            if self.sign_in or error.code != Code.NOT_READY:
                raise
            return issue._replace(text=f"{issue.text}\n\n{_UNREAD}")
        comments = [
            Comment(n.author.username if n.author else "a deleted user", n.body or "", n.updated_at)
            for n in notes
            if n.is_public
        ]
        return issue._replace(comments=comments)

    async def search(self, words: Sequence[str]) -> list[Issue]:
        found, asked = list[Issue](), " ".join(words)
        for kind in ("issues", "merge_requests"):
            path = f"{self._root}/{kind}"
            page = await self.api.get(list[_Ticket], path, search=asked, per_page=10)
            found += (each.brief() for each in page)
        return found

    async def comment(self, item: Item, text: str) -> None:
        await self.api.send("POST", f"{self._path(item)}/notes", body={"body": text})

    async def set_open(self, item: Item, is_open: bool) -> None:
        body = {"state_event": "reopen" if is_open else "close"}
        await self.api.send("PUT", self._path(item), body=body)

    async def pull(self, number: int) -> Pull:
        return (await self.api.get(_Ticket, self._path(Item(number, True)))).pull()

    async def find_pull(self, branch: str, base: str) -> Pull | None:
        path = f"{self._root}/merge_requests"
        found = await self._listed(_Ticket, path, source_branch=branch, state="all")
        # A fork may have a branch of the same name.
        return next((m.pull() for m in found if m.source_project_id == m.project_id), None)

    async def open_draft(self, branch: str, base: str, title: str, body: str) -> Pull:
        asked = {"source_branch": branch, "target_branch": base}
        asked |= {"title": DRAFT + title, "description": body}
        reply = await self.api.send("POST", f"{self._root}/merge_requests", body=asked)
        return self.api.decode(reply, _Ticket).pull()

    async def edit_pull(self, pull: Pull, title: str, body: str) -> None:
        asked = {"title": DRAFT * pull.is_draft + title, "description": body}
        await self.api.send("PUT", self._path(Item(pull.number, True)), body=asked)

    async def requested_changes(
        self, pull: Pull, login: str, review_id: str, summary: str | None
    ) -> Review | None:
        """The API has no reviews. One is a reviewer's notes between two of their verdicts."""
        review, remarks = None, list[Remark]()
        for note in await self._notes(Item(pull.number, True)):
            if not note.author or note.author.username != login:
                continue
            if note.is_public and not note.resolved:
                remarks.append(note.remark())
            elif note.system and note.body in (_REQUESTED, _APPROVED):
                url = f"{pull.url}#note_{note.id}"
                review, remarks = Review(url, remarks) if note.body == _REQUESTED else None, []
        return review
