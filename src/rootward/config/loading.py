"""Reading settings from flags, then variables, then a TOML file."""

import os
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import msgspec

from rootward.config import Settings
from rootward.errors import did_you_mean, invalid
from rootward.text import read_document, unparsable

FILE_LIMIT = 1 << 20
_WORDS = {"yes": "true", "on": "true", "no": "false", "off": "false"}
_KINDS: dict[object, str] = {
    str: "text",
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    tuple: "a list of texts",
    dict: "a table of texts (in a variable: NAME=value NAME=value)",
}


def variable_of(name: str) -> str:
    """`ROOTWARD_LLM_URL` for `llm.url`."""
    return "ROOTWARD_" + name.replace(".", "_").upper()


def load_settings(
    environment: Mapping[str, str], flags: Mapping[str, object] | None = None
) -> Settings:
    """`flags` holds settings by name, such as `llm.url`; `None` stands for a flag not given."""
    default_home = Path(environment.get("HOME") or Path.home()) / ".rootward"
    home = Path(environment.get("ROOTWARD_HOME") or default_home).expanduser().absolute()
    if home.exists() and not home.is_dir():
        raise invalid(f"{home} is not a folder; set ROOTWARD_HOME to one.")
    named = environment.get("ROOTWARD_CONFIG")
    file = Path(named).expanduser() if named else home / "config.toml"

    sections, kinds = _sections(), _kinds()
    given: dict[str, tuple[object, str]] = {}
    if named or os.path.lexists(file):
        for name, value in _read(file):
            if name not in kinds:
                message = f"{file} has no setting `{name}`{did_you_mean(name, kinds)}; remove it."
                raise invalid(message)
            given[name] = value, f"`{name}` in {file}"
    for name in kinds:
        if text := environment.get(variable_of(name), "").strip():
            given[name] = text, variable_of(name)
    for name, value in (flags or {}).items():
        if value is not None:
            given[name] = value, f"The flag for `{name}`"

    values: dict[str, dict[str, object]] = {}
    for name, (value, origin) in given.items():
        section, _, key = name.partition(".")
        values.setdefault(section, {})[key] = _convert(value, kinds[name], origin)
    built: dict[str, Any] = {name: sections[name](**keys) for name, keys in values.items()}
    return Settings(home=home, environment=dict(environment), **built)


def known_variables() -> set[str]:
    return {"ROOTWARD_HOME", "ROOTWARD_CONFIG", *map(variable_of, _kinds())}


def misspelt_variables(environment: Mapping[str, str]) -> Iterator[str]:
    """A sentence for each variable that is nearly a setting's.

    Others with the prefix pass in silence: Kubernetes makes some for each of our Services.
    """
    known = known_variables()
    for name in sorted(environment.keys() - known):
        if name.upper().startswith("ROOTWARD_"):
            import difflib

            for near in difflib.get_close_matches(name.upper(), known, n=1, cutoff=0.92):
                yield f"{name} is no setting and is ignored; did you mean {near}?"


def _kinds() -> dict[str, Any]:
    return {
        f"{section}.{name}": kind
        for section, struct in _sections().items()
        for name, kind in struct.__annotations__.items()
    }


def _sections() -> dict[str, type[msgspec.Struct]]:
    return {
        name: kind
        for name, kind in Settings.__annotations__.items()
        if isinstance(kind, type) and issubclass(kind, msgspec.Struct)
    }


def _read(file: Path) -> Iterator[tuple[str, object]]:
    import tomllib

    text = read_document(file, "settings file", FILE_LIMIT)
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise unparsable(file, "TOML", error) from None
    for section, table in document.items():
        if isinstance(table, dict):
            yield from ((f"{section}.{key}", value) for key, value in table.items())
        else:
            yield section, table


def _convert(value: object, kind: Any, origin: str) -> object:
    try:
        if isinstance(value, str):
            value = _from_text(value, kind)
        return msgspec.convert(value, kind, strict=False)
    except (msgspec.DecodeError, ValueError):
        # The value is not repeated: it may be a secret in the wrong place.
        raise invalid(f"{origin} must be {_describe(kind)}.") from None


def _from_text(text: str, kind: Any) -> object:
    if kind is bool:
        return _WORDS.get(text.lower(), text)
    if get_origin(getattr(kind, "__origin__", None)) is dict:
        return msgspec.json.decode(text)
    if get_origin(kind) is tuple:
        return [item.strip() for item in text.split(",") if item.strip()]
    if get_origin(kind) is dict:
        return dict(pair.split("=", 1) for pair in shlex.split(text))
    return text


def _describe(kind: Any) -> str:
    if get_origin(kind) is Literal:
        return "one of " + ", ".join(map(str, get_args(kind)))
    for meta in getattr(kind, "__metadata__", ()):
        return str(meta.description)
    return _KINDS.get(get_origin(kind) or kind, "a value of another kind")
