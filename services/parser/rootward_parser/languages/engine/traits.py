"""How a language differs from the defaults, which suit Java, in its rules and its spelling."""

import re

_DOTTED = re.compile(r"[\w.]+")
_SEPARATOR = re.compile(r"::|->|[.\\]")
_TYPE_ARGUMENTS = re.compile(r"<[^<>]*>|\[[^][]*\]")


class Traits:
    name: str
    family = ""
    """Languages of one family see each other's files. By default each is its own."""
    test_marks = ""
    """A regular expression for a test's source, from its attributes to its name."""
    global_names = True
    """What a file declares at its top is visible throughout its namespace, without imports."""
    imports_files = False
    """An import names a file or a package, and so the same thing however it is used."""
    nested_namespaces = False
    """Code in the namespace `a.b` sees the members of `a`."""
    overloads = False
    implicit_self = False
    """A class's members are visible in it by their bare names."""
    separate_methods = False
    """Calling a name never means a variable."""
    bare_calls = False
    """Naming a method calls it."""
    mixins = False
    """Later bases come before earlier ones."""
    structural = False
    """Only calls through interfaces dispatch, and `satisfied` says what implements them."""
    duck_typed = False
    """A variable's name may stand in for its missing type."""
    typed_comments = False
    """Doc comments give types, as in JSDoc, PHPDoc and YARD."""
    has_extensions = False
    """The query has `@define.extension` or `@owner`."""
    extends_variables = False
    """Functions and variables can be given methods too."""
    has_variants = False
    """Namesakes in one namespace are one thing, written for different builds."""
    has_extension_functions = False
    """The query has `@receiver`."""
    lambda_receivers = False
    """A lambda may be given a `this`."""
    implicit_receivers = False
    """The language overrides `implicit_receiver`."""
    implicit_parameter = ""
    """The name of a lambda's implicit parameter, such as Kotlin's `it`."""
    inferred_types: tuple[str, ...] = ()
    """What is written in a type's place to have it inferred, where the grammar takes it for one."""
    class_of_classes = "Class"
    """The type of `@expr.class`."""
    pointers = False
    """Indexing a value that is not a collection gives the value's own type."""

    def __init__(self) -> None:
        self.family = self.family or self.name

    def key(self, name: str) -> str:
        """The key under which a definition of this name is looked up."""
        return name

    def split(self, qualified: str) -> list[str]:
        """The parts of a qualified name, without type arguments."""
        if _DOTTED.fullmatch(qualified):
            return qualified.split(".")
        for _ in range(min(qualified.count("<") + qualified.count("["), 12)):
            qualified = _TYPE_ARGUMENTS.sub("", qualified)
        return [part.strip() for part in _SEPARATOR.split(qualified)] if qualified else []

    def owner_name(self, spelling: str) -> str:
        """The name of the class that an extension is written for."""
        return str(next(reversed(re.findall(r"[\w$]+", ".".join(self.split(spelling)))), ""))

    def operator(self, symbol: str) -> str:
        """The name of the method that implements an operator, `()` and `[]` included."""
        return symbol

    def has_overloads(self, source: bytes, grammar: str) -> bool:
        """Whether the ids of a file's functions list their parameters' types."""
        return self.overloads

    def base_namespace(self, path: str) -> tuple[str, ...]:
        """The namespace that a file's path alone puts it in."""
        return ()

    def extension_scope(self, path: str) -> str:
        """Files for which this is equal may extend each other's classes."""
        return ""

    def library(self, names: list[str]) -> str:
        """The dependency that a qualified name belongs to."""
        return names[0] if names else ""
