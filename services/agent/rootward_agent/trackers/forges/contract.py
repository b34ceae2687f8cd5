"""What a forge provides for one repository. The logic above it is the same for every forge."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import ClassVar, NamedTuple, TypeVar

from rootward.errors import Code, ignoring, invalid
from rootward.v1.tracker_pb2 import HostedRepository
from rootward.vault import SignIn
from rootward_agent.trackers.contract import Issue
from rootward_agent.trackers.web_api import WebApi

T = TypeVar("T")
MOST_PAGES = 30
PAGE_SIZE = 100
SEGMENT = r"(?!(?:\.\.?|-)(?:[/#!]|$))[\w.-]+"
"""One part of a repository's path. It can't lead out of that path."""


class Item(NamedTuple):
    """An issue or a pull request."""

    number: int
    is_pull: bool = False


class Repository(NamedTuple):
    name: str
    """As the forge spells it today."""
    default_branch: str
    may_push: bool | None
    """Whether the token may. `None` if the forge does not say."""
    archived: bool
    is_public: bool


class Pull(NamedTuple):
    url: str
    number: int
    is_open: bool
    is_draft: bool


class Remark(NamedTuple):
    """A review's summary, or its comment on a file."""

    text: str
    path: str = ""
    line: int | None = None
    code: str = ""
    """The line that it is about."""


class Review(NamedTuple):
    url: str
    remarks: Sequence[Remark]
    is_official: bool = False
    """The forge says that it counts, as it does for a reviewer who may push."""


class Labelling(NamedTuple):
    id: str
    login: str
    time: datetime


@dataclass(frozen=True)
class Project(ABC):
    """One repository on a forge. For `repositories`, it is an organisation, a group or a user."""

    api: WebApi
    site: str
    name: str
    sign_in: SignIn | None = field(repr=False)

    NAME: ClassVar[str] = rf"{SEGMENT}/{SEGMENT}"
    """The pattern of a repository's path."""
    ITEM: ClassVar[str]
    """The pattern of what follows it in an item's URL. The group `pull` marks a pull request."""
    USERNAME: ClassVar[str]
    """What git signs in as with a token."""
    PAGE_SIZE_NAME: ClassVar[str] = "per_page"

    @staticmethod
    @abstractmethod
    def api_of(site: str) -> str: ...

    @staticmethod
    def headers() -> dict[str, str]:
        return {}

    @property
    def url(self) -> str:
        return f"{self.site}/{self.name}"

    @abstractmethod
    async def repository(self) -> Repository: ...

    @abstractmethod
    async def repositories(self, page: int) -> tuple[list[HostedRepository], bool]:
        """Oldest first, and whether a further page follows. Pages count from 1."""

    @abstractmethod
    async def has_branch(self, name: str) -> bool: ...

    @abstractmethod
    async def can_write(self, login: str) -> bool | None:
        """`None` if the forge does not tell this token."""

    @abstractmethod
    async def read(self, item: Item) -> Issue:
        """Its state is `open`, `closed` or `merged`."""

    @abstractmethod
    async def search(self, words: Sequence[str]) -> list[Issue]: ...

    @abstractmethod
    async def comment(self, item: Item, text: str) -> None: ...

    @abstractmethod
    async def set_open(self, item: Item, is_open: bool) -> None: ...

    async def labelling(self, item: Item, label: str) -> Labelling | None:
        """Needed only of a forge whose webhook does not say which label was added."""
        raise invalid(f"The webhooks of {self.site} say who added a label; use them.")

    def closing_reference(self, issue: str) -> str:
        """How a pull request names the issue at this URL, for merging it to close that."""
        return issue

    @abstractmethod
    async def pull(self, number: int) -> Pull: ...

    @abstractmethod
    async def find_pull(self, branch: str, base: str) -> Pull | None:
        """Open or not."""

    @abstractmethod
    async def open_draft(self, branch: str, base: str, title: str, body: str) -> Pull: ...

    @abstractmethod
    async def edit_pull(self, pull: Pull, title: str, body: str) -> None:
        """A draft stays one, and one that a person has marked as ready stays so."""

    @abstractmethod
    async def requested_changes(
        self, pull: Pull, login: str, review_id: str, summary: str | None
    ) -> Review | None:
        """The reviewer's latest request that stands, and has this id and summary if given."""

    async def _page(self, kind: type[T], path: str, page: int, **query: str) -> tuple[T, bool]:
        # By number: a link to the next page has the forge's public address, which may differ.
        asked = query | {self.PAGE_SIZE_NAME: PAGE_SIZE, "page": page}
        reply = await self.api.send("GET", path, asked)
        return self.api.decode(reply, kind), "next" in reply.links

    async def _listed(self, kind: type[T], path: str, **query: str) -> list[T]:
        found = list[T]()
        for page in range(1, MOST_PAGES + 1):
            items, has_more = await self._page(list[kind], path, page, **query)  # type: ignore[valid-type]
            found += items
            if not self._goes_on(items, has_more):
                return found
        raise invalid(f"{self.url} lists over {len(found):,} entries there; save them to a file.")

    @staticmethod
    def _goes_on(items: Sequence[object], has_link: bool) -> bool:
        return has_link

    async def _exists(self, path: str) -> bool:
        with ignoring(Code.NOT_FOUND):
            await self.api.send("GET", path)
            return True
        return False
