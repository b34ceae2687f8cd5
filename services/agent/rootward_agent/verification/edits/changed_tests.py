"""What a patch does to existing tests. Adding tests is free; all else is for a person to accept."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field

from tree_sitter import Node

from rootward.test_files import is_test_settings
from rootward.v1.verification_pb2 import ChangedTest
from rootward_agent.editing.syntax import tree_of, walk
from rootward_agent.verification.edits import runner_settings
from rootward_agent.verification.edits.syntax_diff import (
    Edit,
    ancestors,
    edits,
    name_of,
    parts,
    source,
    tokens,
)
from rootward_agent.verification.files import ChangedFile, Role, text_of

_SHOWN = 4000
_IMPORT = re.compile(r"import|^use_declaration|^using_directive|^preproc_include")
_REQUIRE = re.compile(r"(const|let|var)\b[^;]*=\s*require\([^()]*\)[\w.]*;?\s*$")
_ASSERTION = re.compile(
    r"(await |self\.|t\.|with (self|pytest)\.)?(assert|expect\b|require\.|raises)"
)
_BLOCKS = re.compile(r"block|body|^(module|program|source_file|translation_unit)$|_list$|^compound")
_ROWS = re.compile(r"^(list|tuple|set|dictionary|array|object|literal_value)$|array|initializer")
_DISARMS = re.compile(
    r"(?i)^(return|continue|break|_?exit|skip\w*|\w*skip|xfail|todo|only|disabled|ignore"
    r"|assume\w*|expectedFailure|pytestmark|collect_ignore\w*|__test__|except|catch|recover)$"
)
_HOOK = re.compile(
    r"^(set_?[uU]p|tear_?[dD]own|pytest_|load_tests$|init$|TestMain$|(asyncSetUp|run|__\w+__)$)"
)
_MARKS_TEST = re.compile(r"#\[(\w+::)?test\]")
_ACTS_ON_OTHERS = re.compile(r"autouse\s*=\s*True|@(Before|After)\w*|^\w+\.only\b")


@dataclass
class Change:
    shown: ChangedTest
    keeps_checks: bool = False
    """Every assertion is still there, and nothing new skips the test or ends it early."""
    keeps_values: bool = False


@dataclass
class TestEdits:
    changes: list[Change] = field(default_factory=list)
    extended: set[str] = field(default_factory=set)
    """Files whose existing tests or data got something more, which may or may not be harmless."""
    touched: dict[str, set[str]] = field(default_factory=dict)
    """By file, the names of the definitions that are new or have more in them."""
    extended_tests: list[ChangedTest] = field(default_factory=list)
    added_text: list[str] = field(default_factory=list)


def read_edits(files: list[ChangedFile], had_tests: bool) -> TestEdits:
    found = TestEdits()
    for file in files:
        before, after = text_of(file.before), text_of(file.after)
        if file.role != Role.TEST:
            if had_tests and (settings := runner_settings.changed(file.path, before, after)):
                found.changes.append(Change(_shown(file.path, "test settings", *settings)))
            inline = (text_of(file.inline_tests(each)) for each in (file.before, file.after))
            before, after = inline
        if file.role == Role.TEST or before != after:
            _read_file(file, before, after, found, had_tests)
    return found


def _read_file(
    file: ChangedFile, before: str, after: str, found: TestEdits, had_tests: bool
) -> None:
    path, is_new = file.path, file.before is None
    old, new = tree_of(path, before), tree_of(path, after)
    is_settings = is_test_settings(path) or (is_new and "__mocks__/" in path)
    if is_new and not (had_tests and (is_settings or path.endswith(".py"))):
        found.touched[path] = set()
        found.added_text.append(after)
    elif old and new and not is_settings and file.after is not None:
        found.touched[path] = set()
        _Source(path, old, new, found).read(is_new)
    elif is_settings or file.after is None or not runner_settings.only_adds(before, after):
        found.changes.append(Change(_shown(path, "", *runner_settings.differing(before, after))))
    elif before != after:
        # Without a grammar, what was added may be a test or a part of one.
        found.touched[path] = set()
        found.extended.add(path)
    elif file.before != file.after and not before:
        found.changes.append(Change(ChangedTest(path=path, before="(binary)", after="(binary)")))


class _Source:
    def __init__(self, path: str, old: Node, new: Node, found: TestEdits) -> None:
        self._path, self._old, self._new, self._found = path, old, new, found

    def read(self, is_new: bool) -> None:
        found, shown = self._found, set()
        for edit in edits(self._old, self._new):
            found.added_text.append(source(edit.new))
            before, after = self._definitions(edit)
            name = ".".join(_path_to(after or before))
            if after and name_of(after):
                found.touched[self._path].add(name_of(after))
            if self._is_import(edit) or (not edit.old and _MARKS_TEST.match(source(edit.new))):
                continue
            change = _shown(self._path, name, _text(before), _text(after))
            if is_new and not self._path.endswith("conftest.py"):
                # A module's own statements run before any test, and may replace the code.
                is_statement = edit.new and not name_of(edit.new)
                if is_statement and re.match(r"\w+\.|setattr", source(edit.new)):
                    found.extended.add(self._path)
            elif edit.old or not edit.new or self._alters(edit.new):
                if (key := (name, change.before, change.after)) not in shown:
                    shown.add(key)
                    found.changes.append(_described(change, before, after))
            elif not name_of(edit.new) and not (before is None and _assigned(edit.new)):
                found.extended.add(self._path)
                found.extended_tests += [change] if before else []

    def _is_import(self, edit: Edit) -> bool:
        """Whether it only imports more."""
        node = edit.new or edit.old
        if node is None or not any(map(_imports, (node, *ancestors(node)))):
            return False
        old, new = (
            [token for each in walk(root) if _imports(each) for token in tokens(each)]
            for root in (self._old, self._new)
        )
        if edit.old is None and _imports(node) and tokens(node)[-1] in old:
            # It may put another thing under a name that tests use.
            self._found.extended.add(self._path)
        return edit.old is None or set(tokens(edit.old)) - {"(", ")"} <= set(new)

    def _alters(self, node: Node) -> bool:
        """Whether an inserted node changes what was there."""
        parent = node.parent
        if parent is None or not node.is_named:
            return parent is None or node.type not in "()"
        siblings = [each for each in parts(parent) if each.id != node.id]
        if name := name_of(node):
            is_call = node.type == "expression_statement"
            hides = not is_call and self._path.endswith(".py") and name in map(name_of, siblings)
            head = source(node).partition(name)[0]
            return hides or bool(
                _ACTS_ON_OTHERS.search(head) or (not is_call and _HOOK.match(name))
            )
        if _ROWS.search(parent.type):
            return _is_in_assertion(node) or (parent.type == "object" and _disarms(node))
        if not _BLOCKS.search(parent.type) or re.search("argument|parameter", parent.type):
            return True
        is_shared = not any(re.search("func|method|lambda", a.type) for a in ancestors(node))
        assigned = _assigned(node) if is_shared else ""
        if assigned and (assigned in map(_assigned, siblings) or "." in assigned):
            return True
        is_last = not any(each.is_named and each.start_byte > node.start_byte for each in siblings)
        return _disarms(node) and (is_shared or not is_last)

    def _definitions(self, edit: Edit) -> tuple[Node | None, Node | None]:
        """The test or statement that an edit lies in, before and after."""
        old, new = (each and _enclosing(each) for each in edit)
        if old and not new and old.id != getattr(edit.old, "id", None):
            new = _counterpart(old, self._new)
        if new and not old and new.id != getattr(edit.new, "id", None):
            old = _counterpart(new, self._old)
        return old, new


def _imports(node: Node) -> bool:
    is_require = node.type.endswith("_declaration") and _REQUIRE.match(source(node))
    return bool(_IMPORT.search(node.type) or is_require) and node.is_named


def _assigned(node: Node) -> str:
    found = re.match(r"(?:(?:const|let|var) )?([\w.]+)[^=(\n]*?[:+|]?=(?![=>])", source(node))
    return found[1] if found else ""


def _disarms(node: Node) -> bool:
    """A `return` in a function of its own leaves the test running."""
    if re.search(r"function|lambda|func_literal|closure", node.type):
        return False
    if not node.children or node.type.endswith("string"):
        return bool(_DISARMS.match(source(node)))
    return any(map(_disarms, parts(node)))


def _is_in_assertion(node: Node) -> bool:
    for outer in ancestors(node):
        if _BLOCKS.search(outer.type) and not outer.type.endswith("_list"):
            return False
        if _ASSERTION.match(source(outer)[:40]):
            return True
    return False


def _enclosing(node: Node) -> Node:
    chain = [node, *ancestors(node)][:-1] or [node]
    found = next((each for each in chain if name_of(each)), chain[-1])
    is_decorated = found.parent and found.parent.type == "decorated_definition"
    return found.parent if found.parent and is_decorated else found


def _path_to(node: Node | None) -> list[str]:
    chain = [node, *ancestors(node)] if node else []
    return list(dict.fromkeys(filter(None, map(name_of, reversed(chain)))))


def _counterpart(node: Node, root: Node) -> Node | None:
    if name := name_of(node):
        alike = (n for n in walk(root) if name_of(n) == name and _path_to(n) == _path_to(node))
    else:
        alike = (
            n for n in parts(root) if n.type == node.type and tokens(n)[:2] == tokens(node)[:2]
        )
    return next(alike, None)


def _text(node: Node | None) -> str:
    return textwrap.dedent(" " * node.start_point.column + source(node)) if node else ""


def _shown(path: str, name: str, before: str, after: str) -> ChangedTest:
    if max(len(before), len(after)) > _SHOWN:
        before, after = runner_settings.differing(before, after)
    return ChangedTest(path=path, name=name, before=before[:_SHOWN], after=after[:_SHOWN])


def _described(shown: ChangedTest, before: Node | None, after: Node | None) -> Change:
    def checks(node: Node | None) -> Iterator[tuple[str, ...]]:
        for each in walk(node) if node else ():
            if each.type.endswith("statement") and _ASSERTION.match(source(each)[:40]):
                yield tokens(each)

    old, new = (set(tokens(each)) if each else set() for each in (before, after))
    disarmed = any(_DISARMS.match(token) for token in new - old)
    values = {token for token in old if re.match(r'\d|\w?"', token)}
    keeps_checks = set(checks(before)) <= set(checks(after)) and not disarmed
    is_kept = after is not None or not (before and name_of(before))
    return Change(shown, keeps_checks and is_kept, values <= new)
