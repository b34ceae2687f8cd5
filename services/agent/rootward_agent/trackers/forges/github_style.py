"""The part of GitHub's API that Gitea has too."""

from datetime import datetime
from typing import ClassVar, TypeVar
from urllib.parse import quote

from msgspec import Struct

from rootward.v1.tracker_pb2 import HostedRepository
from rootward_agent.trackers.contract import Comment, Issue
from rootward_agent.trackers.forges.contract import Item, Project, Pull, Remark, Repository, Review

T = TypeVar("T")


class User(Struct):
    login: str


class Text(Struct, kw_only=True):
    body: str | None = None
    user: User | None = None
    updated_at: datetime | None = None


class Ticket(Text, kw_only=True):
    """An issue or a pull request."""

    html_url: str
    title: str
    state: str
    number: int = 0
    draft: bool = False

    def brief(self) -> Issue:
        return Issue(self.html_url, self.title, self.state)

    def pull(self) -> Pull:
        return Pull(self.html_url, self.number, self.state == "open", self.draft)


class About(Struct):
    id: int
    full_name: str
    default_branch: str = ""
    permissions: dict[str, bool] | None = None
    archived: bool = False
    fork: bool = False
    empty: bool = False
    private: bool = False


class _Permission(Struct):
    permission: str


class _Review(Text, kw_only=True):
    id: int
    state: str
    html_url: str = ""
    dismissed: bool = False
    official: bool = False


class _LineComment(Text, kw_only=True):
    path: str = ""
    diff_hunk: str = ""


class GitHubStyle(Project):
    CHANGES_REQUESTED: ClassVar[str]
    """The state of such a review."""

    @property
    def _root(self) -> str:
        return f"repos/{self.name}"

    async def repository(self) -> Repository:
        about = await self.api.get(About, self._root)
        # A GitHub App's token is told that it may do nothing, not even pull.
        given = about.permissions or {}
        may_push = given.get("push", False) if given.get("pull") else None
        return Repository(
            about.full_name, about.default_branch, may_push, about.archived, not about.private
        )

    def _hosted(self, listed: list[About]) -> list[HostedRepository]:
        return [
            HostedRepository(
                id=str(each.id),
                url=f"{self.site}/{each.full_name}",
                path=each.full_name,
                default_branch=each.default_branch,
                archived=each.archived,
                fork=each.fork,
                empty=each.empty,
            )
            for each in listed
        ]

    async def has_branch(self, name: str) -> bool:
        return await self._exists(f"{self._root}/branches/{quote(name, safe='')}")

    async def _is_writing_collaborator(self, login: str) -> bool:
        path = f"{self._root}/collaborators/{quote(login, safe='')}/permission"
        # GitHub gives a maintainer as `write`, and a triager as `read`.
        return (await self.api.get(_Permission, path)).permission in ("owner", "admin", "write")

    async def _comments(self, kind: type[T], path: str) -> list[T]:
        return await self._listed(kind, path)

    async def read(self, item: Item) -> Issue:
        path = f"{self._root}/issues/{item.number}"
        issue = await self.api.get(Ticket, path)
        comments = [
            Comment(
                each.user.login if each.user else "a deleted user", each.body or "", each.updated_at
            )
            for each in await self._comments(Text, f"{path}/comments")
        ]
        return issue.brief()._replace(text=issue.body or "", comments=comments)

    async def comment(self, item: Item, text: str) -> None:
        path = f"{self._root}/issues/{item.number}/comments"
        await self.api.send("POST", path, body={"body": text})

    async def set_open(self, item: Item, is_open: bool) -> None:
        body = {"state": "open" if is_open else "closed"}
        await self.api.send("PATCH", f"{self._root}/issues/{item.number}", body=body)

    async def pull(self, number: int) -> Pull:
        return (await self.api.get(Ticket, f"{self._root}/pulls/{number}")).pull()

    async def _open(self, **body: object) -> Pull:
        reply = await self.api.send("POST", f"{self._root}/pulls", body=body)
        return self.api.decode(reply, Ticket).pull()

    async def edit_pull(self, pull: Pull, title: str, body: str) -> None:
        path = f"{self._root}/pulls/{pull.number}"
        await self.api.send("PATCH", path, body={"title": title, "body": body})

    async def requested_changes(
        self, pull: Pull, login: str, review_id: str, summary: str | None
    ) -> Review | None:
        path = f"{self._root}/pulls/{pull.number}/reviews"
        for review in reversed(await self._listed(_Review, path)):
            stands = review.state == self.CHANGES_REQUESTED and not review.dismissed
            is_named = review_id in ("", str(review.id)) and summary in (None, review.body or "")
            if stands and is_named and review.user == User(login):
                comments = await self._comments(_LineComment, f"{path}/{review.id}/comments")
                remarks = [
                    Remark(each.body or "", each.path, code=_last_line(each.diff_hunk))
                    for each in comments
                ]
                url = review.html_url or f"{pull.url}#review-{review.id}"
                return Review(url, [Remark(review.body or ""), *remarks], review.official)
        return None


def _last_line(hunk: str) -> str:
    """A comment's hunk ends at the line that it is on."""
    return hunk.rstrip("\n").rpartition("\n")[2][1:]
