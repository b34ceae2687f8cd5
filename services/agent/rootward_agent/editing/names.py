"""Names that a Go, JavaScript or TypeScript file uses and never declares.

No scopes are modelled: a name counts only if every mention of it in the file is plainly a use.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from tree_sitter import Node

from rootward_agent.editing.syntax import walk

_SCRIPT = """
    undefined arguments globalThis global window self document navigator location history console
    process require module exports fetch crypto performance localStorage sessionStorage alert
    setTimeout clearTimeout setInterval clearInterval setImmediate clearImmediate queueMicrotask
    requestAnimationFrame cancelAnimationFrame structuredClone parseInt parseFloat isNaN isFinite
    encodeURI decodeURI encodeURIComponent decodeURIComponent escape unescape atob btoa eval
    describe it test expect before after beforeEach afterEach beforeAll afterAll jest vi suite
"""
_GO = """
    append cap clear close complex copy delete imag len make max min new panic print println real
    recover any bool byte error rune string uintptr int int8 int16 int32 int64 uint uint8 uint16
    uint32 uint64 float32 float64 complex64 complex128
"""
PREDEFINED = {"javascript": _SCRIPT, "typescript": _SCRIPT, "go": _GO}
_USES = (
    "call_expression",
    "member_expression",
    "selector_expression",
    "arguments",
    "argument_list",
    "binary_expression",
    "unary_expression",
    "subscript_expression",
    "index_expression",
    "return_statement",
)


def undeclared(root: Node, language: str, file: Path) -> dict[str, int]:
    """Each name with the line of its first use."""
    uses: dict[str, int] = {}
    known = set(PREDEFINED[language].split())
    for node in walk(root):
        if node.type == "dot":
            return {}
        if node.type == "import_spec" or node.type.endswith("identifier_pattern"):
            known.update(re.findall(r"\w+", _text(node)))
        elif node.type == "identifier" and _is_use(node):
            uses.setdefault(_text(node), node.start_point.row + 1)
        elif node.type in ("identifier", "type_identifier"):
            known.add(_text(node))
    if language != "go":
        # Hosts define too many capitalised globals to list.
        return {
            name: line for name, line in uses.items() if name not in known and name[0].islower()
        }
    missing = uses.keys() - known
    for text in _package(file) if missing else ():
        missing = {n for n in missing if not re.search(rf"(?<![\w.\"/]){n}\b(?![.\"])", text)}
    return {name: uses[name] for name in missing}


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def _is_use(node: Node) -> bool:
    parent = node.parent
    if parent and parent.type == "expression_list":
        return parent.parent is not None and parent.parent.type == "return_statement"
    return parent is not None and parent.type in _USES


def _package(file: Path) -> Iterator[str]:
    for sibling in file.parent.glob("*.go"):
        if sibling != file and sibling.is_file() and not sibling.is_symlink():
            yield sibling.read_text(errors="replace")
