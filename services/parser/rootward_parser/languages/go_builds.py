"""Go's build constraints: whether some build has both of two files."""

import re
from functools import lru_cache
from itertools import product

_UNIX = "aix android darwin dragonfly freebsd hurd illumos ios linux netbsd openbsd solaris"
_SYSTEMS = (*_UNIX.split(), "js", "nacl", "plan9", "wasip1", "windows", "zos")
_PROCESSORS = (
    *("386", "amd64", "arm", "arm64", "loong64", "mips", "mips64", "mips64le", "mipsle"),
    *("ppc64", "ppc64le", "riscv64", "s390x", "sparc64", "wasm"),
)
_ALSO = {"android": "linux", "illumos": "solaris", "ios": "darwin"}
_TOKEN = re.compile(r"[\w.]+|&&|\|\||[!()]")
_LINE = re.compile(rb"^//go:build[ \t]+(.{1,500})", re.MULTILINE)
_MAX_FREE_TAGS = 6


def written_constraint(header: bytes) -> str:
    """The expression of a `//go:build` line, or ""."""
    found = _LINE.search(header)
    return found[1].decode(errors="replace").strip() if found else ""


@lru_cache(maxsize=8192)
def constraint(path: str, written: str) -> str:
    """All that must hold for a file to be built, with what a name like `a_linux.go` says."""
    _, *parts = path.rpartition("/")[2].partition(".")[0].removesuffix("_test").split("_")
    tags = [parts.pop() for known in (_PROCESSORS, _SYSTEMS) if parts and parts[-1] in known]
    return " && ".join([*tags, f"({written})"] if written else tags)


@lru_cache(maxsize=4096)
def build_together(one: str, other: str) -> bool:
    if not one or not other:
        return True
    tokens = _TOKEN.findall(f"({one}) && ({other})")
    named = set(tokens)
    free = sorted(named - {*_SYSTEMS, *_PROCESSORS, "unix", "&&", "||", "!", "(", ")"})
    if len(free) > _MAX_FREE_TAGS:
        return True
    processors = [*named.intersection(_PROCESSORS), ""]
    for system, processor, *tags in product(_SYSTEMS, processors, *((tag, "") for tag in free)):
        unix = "unix" if system in _UNIX.split() else ""
        if _holds(tokens, {system, _ALSO.get(system, ""), unix, processor, *tags}):
            return True
    return False


def _holds(tokens: list[str], tags: set[str]) -> bool:
    # For each open bracket: whether an earlier alternative held, whether this one does so far, and
    # whether the next operand is negated.
    outer: list[tuple[bool, bool, bool]] = []
    earlier, current, negated = False, True, False
    for token in tokens:
        if token == "(":
            outer.append((earlier, current, negated))
            earlier, current, negated = False, True, False
        elif token == "||":
            earlier, current = earlier or current, True
        elif token == "!":
            negated = not negated
        elif token != "&&":
            value = token in tags
            if token == ")" and outer:
                value = earlier or current
                earlier, current, negated = outer.pop()
            current, negated = current and value != negated, False
    return earlier or current
