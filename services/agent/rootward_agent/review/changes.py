"""The changed files of a run's patch, or of the step from one of its patches to a later one."""

import asyncio
import difflib
import re
from dataclasses import replace

from rootward.errors import Code, ignoring
from rootward.test_files import is_test_file
from rootward.text import decode
from rootward.v1 import review_pb2 as pb
from rootward.v1.common_pb2 import Scope
from rootward.v1.graph_api import GraphService
from rootward.v1.graph_pb2 import ReadFileRequest
from rootward_agent.review.binary_patches import LARGEST_FILE
from rootward_agent.review.patch_files import PatchFile, Sides, files_of, hunks_in

_ANSWER_BYTES = 3 << 20
_UNKNOWN = "The index does not hold this file as the run saw it"
_UNSHOWN = f"{_UNKNOWN}, or it is not text, or too large. The patch has its changes."
_NO_CONTEXT = f"{_UNKNOWN}, or it is too large, so only the patch's own lines can be shown."
_TOO_MANY = "The patch is too large to show whole; download it."


class Changes:
    def __init__(self, graph: GraphService, scope: Scope, only_path: str = "") -> None:
        """With `only_path`, an answer holds that file alone, and its whole earlier text."""
        self._graph = graph
        self._scope = scope
        self._only_path = only_path

    async def of(self, patch: str) -> list[pb.ChangedFile]:
        changed = []
        for file in await asyncio.to_thread(files_of, patch):
            if self._only_path in ("", file.path):
                needs_sides = file.binary_blocks or self._only_path
                sides = await self._sides(file) if needs_sides else None
                changed.append(await self._described(file, sides, bool(file.binary_blocks)))
        return _fitted(changed)

    async def between(self, earlier: str, later: str) -> list[pb.ChangedFile]:
        olds, news = ({f.old_path: f for f in files_of(patch)} for patch in (earlier, later))
        changed = []
        for path in sorted({*olds, *news}):
            old, new = olds.get(path), news.get(path)
            file = _step(old or _untouched(news[path]), new or _untouched(olds[path]))
            if old == new or (file.is_new and file.is_deleted):
                continue
            if self._only_path in ("", file.path):
                first = await self._sides(old or news[path])
                second = await self._sides(new or olds[path])
                sides = first and second and Sides(first[bool(old)], second[bool(new)])
                changed.append(await self._described(file, sides, needs_comparing=True))
        return _fitted(changed)

    async def _sides(self, file: PatchFile) -> Sides | None:
        """A run's own snapshot is let go after a time, but the file is often still the same."""
        newest = Scope(
            tenant=self._scope.tenant, repository=self._scope.repository, line=self._scope.line
        )
        found = await asyncio.to_thread(file.sides)
        for scope in self._scope, newest:
            for path in dict.fromkeys([file.old_path, file.path]):
                with ignoring(Code.NOT_FOUND), ignoring(Code.NOT_READY):
                    if not found:
                        read = await self._graph.read_file(ReadFileRequest(scope=scope, path=path))
                        found = await asyncio.to_thread(file.sides, read.text)
        return found if found and max(map(len, found)) <= LARGEST_FILE else None

    async def _described(
        self, file: PatchFile, sides: Sides | None, needs_comparing: bool
    ) -> pb.ChangedFile:
        changed = pb.ChangedFile(
            path=file.path,
            old_path=file.old_path,
            change=_change_of(file),
            old_mode=file.old_mode,
            new_mode=file.new_mode,
            test=is_test_file(file.path),
            hunks=file.hunks,
        )
        if sides:
            await asyncio.to_thread(self._decode, changed, sides, needs_comparing)
        elif needs_comparing:
            changed.binary, changed.note = bool(file.binary_blocks), _UNSHOWN
        elif self._only_path:
            changed.note = _NO_CONTEXT
        signs = [line[:1] for hunk in changed.hunks for line in hunk.lines]
        changed.added, changed.removed = signs.count("+"), signs.count("-")
        return changed

    def _decode(self, changed: pb.ChangedFile, sides: Sides, needs_comparing: bool) -> None:
        before, after = map(decode, sides)
        if not before or not after:
            changed.binary = True
            return
        encodings = [side.encoding for side in (before, after) if side.text]
        if set(encodings) - {"utf-8"}:
            changed.encoding = encodings[-1]
        if len(set(encodings)) > 1:
            changed.note = f"Its encoding changes from {before.encoding} to {after.encoding}."
        if needs_comparing:
            changed.hunks.extend(_compared(before.text, after.text))
        if self._only_path:
            changed.before = before.text


def _untouched(file: PatchFile) -> PatchFile:
    """The file as a patch leaves it that does not name it."""
    return replace(file, path=file.old_path, new_mode=file.old_mode, is_deleted=file.is_new)


def _step(old: PatchFile, new: PatchFile) -> PatchFile:
    """From what one patch makes of a file to what another does, as yet without its lines."""
    return replace(new, old_path=old.path, old_mode=old.new_mode, is_new=old.is_deleted, hunks=[])


def _change_of(file: PatchFile) -> "pb.FileChange.ValueType":
    if file.is_new:
        return pb.FILE_CHANGE_ADDED
    if file.is_deleted:
        return pb.FILE_CHANGE_DELETED
    return pb.FILE_CHANGE_MODIFIED if file.path == file.old_path else pb.FILE_CHANGE_RENAMED


def _compared(before: str, after: str) -> list[pb.DiffHunk]:
    old, new = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (before, after))
    lines = []
    for line in difflib.unified_diff(old, new):
        lines += [line[:-1]] if line.endswith("\n") else [line, "\\ No newline at end of file"]
    return hunks_in(lines)


def _fitted(files: list[pb.ChangedFile]) -> list[pb.ChangedFile]:
    """Every file stays in the list, though the largest may lose their lines."""
    excess = sum(file.ByteSize() for file in files) - _ANSWER_BYTES
    for file in sorted(files, key=pb.ChangedFile.ByteSize, reverse=True):
        if excess > 0:
            excess -= file.ByteSize()
            file.ClearField("hunks")
            file.ClearField("before")
            file.note = _TOO_MANY
    return files
