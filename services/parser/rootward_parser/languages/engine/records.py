"""A file reduced to declarations and terms, which refer to each other by index."""

from typing import Literal

from msgspec import Struct, field

Operation = Literal[
    "unknown",
    "root",  # the global namespace
    "name",  # `text`, looked up from the declaration `of`
    "declared",  # the declaration `of`
    "module",  # what the import of `text` in the declaration `of` names
    "self",  # inside the declaration `of`
    "super",
    "parameter",  # at position `items[0]` of the function `of`
    "local",  # the variable `text`, which holds the term `of`
    "literal",  # the source `text`, of the type `of`
    "builtin",  # the library's type `text`, with the arguments `items`
    "member",  # `text` of the term `of`
    "call",  # of the term `of`, with the arguments `items`
    "new",
    "named",  # an argument for the parameter `text`
    "expected",  # the type that the call `of` wants at position `items[0]`
    "instance",  # a value of the type `of`
    "static",  # the type or module `of` itself, as in `of::member`
    "typeof",
    "generic",  # the term `of`, with the type arguments `items`
    "either",
    "tuple",
    "list",
    "element",  # what indexing `of` gives
    "each",  # what iterating over `of` gives
    "item",  # position `items[0]` of `of`, when destructured
    "result",  # position `items[0]` of several returned values, or the only one
]
Kind = Literal[
    "file",
    "namespace",  # open to every file
    "module",  # written inside one file
    "class",
    "interface",
    "object",  # a class without a name, and its only instance
    "extension",  # members that are written apart from the class `type`
    "function",
    "variable",
    "alias",
    "import",
    "generic",
]
Use = Literal["call", "read", "write", "update", "import"]

UNKNOWN = 0
FILE = 0
CONSTRUCTOR = "<new>"
CLASSES = frozenset({"class", "interface", "object"})
CONTAINERS = CLASSES | {"file", "namespace", "module", "extension"}


class Term(Struct, array_like=True, frozen=True, gc=False, omit_defaults=True):
    """An expression or a type. The term at index `UNKNOWN` stands for anything unknown."""

    operation: Operation
    of: int = 0
    text: str = ""
    items: tuple[int, ...] = ()


class Parameter(Struct, array_like=True, gc=False, omit_defaults=True):
    name: str
    type: int = UNKNOWN
    default: int = UNKNOWN
    optional: bool = False
    rest: bool = False


class Declaration(Struct, array_like=True, gc=False, omit_defaults=True):
    kind: Kind
    name: str
    """What it is looked up by. Empty if it has no name."""
    parent: int
    symbol: str = ""
    """Its `Definition.id`. Empty if it is not a symbol of the graph."""
    marks: tuple[str, ...] = ()
    type: int = UNKNOWN
    """As declared; for a function, of its result."""
    value: int = UNKNOWN
    """What is assigned, returned or imported."""
    parameters: tuple[Parameter, ...] = ()
    members: dict[str, list[int]] = field(default_factory=dict)
    bases: tuple[int, ...] = ()
    generics: tuple[str, ...] = ()
    wildcards: tuple[int, ...] = ()
    """Terms whose members are all imported here."""
    qualifiers: tuple[str, ...] = ()
    """What precedes the name in `namespace a.b.c`."""
    receiver: int = UNKNOWN
    """The type that an extension function is called on."""
    expected: int = UNKNOWN
    """The type that a lambda's context expects it to have."""


class SymbolTable(Struct, array_like=True, gc=False):
    """The declaration at index `FILE` is the file itself."""

    declarations: list[Declaration]
    terms: list[Term]


class Site(Struct, array_like=True, gc=False, omit_defaults=True):
    """A use of a name that may become an edge."""

    use: Use
    term: int
    source: int
    """The innermost declaration that is a symbol."""
    line: int
    arguments: tuple[str, ...] = ()
    """The beginning of each argument's source, unless its term is a literal."""


class Body(Struct, array_like=True, gc=False):
    """What is encoded apart is decoded only by those who need it."""

    public: bytes
    """The `SymbolTable` of all that other files can reach."""
    private: SymbolTable
    """The rest, whose indexes follow on."""
    sites: list[Site]
    local_terms: bytes
    """The `LocalTerms`."""


LocalTerms = dict[str, dict[str, int]]
"""By the id of the enclosing definition, then by name."""
