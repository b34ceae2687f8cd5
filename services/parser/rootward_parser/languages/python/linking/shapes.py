"""Finds the class of an unknown object from the attributes that are used on it."""

from rootward_parser.languages.python import records
from rootward_parser.languages.python.conventions import COMMON_METHODS
from rootward_parser.languages.python.linking import values
from rootward_parser.languages.python.linking.inference import Inference
from rootward_parser.languages.python.linking.values import Atom, Value

_MOST_DEFINITIONS = 24
_MOST_FAMILIES = 2


def methods_by_shape(inference: Inference, name: str, used: list[str]) -> tuple[Value, bool]:
    """The methods called `name` in classes that have all of `used`.

    Also whether more than the name speaks for them: one family of classes fits, and fits in
    several attributes.
    """
    if name in COMMON_METHODS:
        return (), False
    classes = inference.classes
    owners = inference.catalog.definitions(records.METHODS + name)
    if len(owners) > _MOST_DEFINITIONS:
        return (), False
    fitting = [cls for cls in owners if classes.has_all(cls, used)]
    families = [cls for cls in fitting if not any(c in fitting for c in classes.mro(cls)[1:])]
    if len(families) > _MOST_FAMILIES:
        return (), False
    is_supported = len(families) == 1 and len(used) > 1
    kind = values.SUBTYPE if is_supported else values.INSTANCE
    found = inference.attribute(tuple(Atom(kind, cls) for cls in families), name)
    return found, is_supported
