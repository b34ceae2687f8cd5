"""Finding this machine's interpreters, compilers and package caches, without running them."""

import os
import re
import shutil
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit, urlunsplit
from xml.etree import ElementTree

from rootward.config import Settings
from rootward.errors import Code, RootwardError
from rootward_agent.sandbox.contract import HOME
from rootward_agent.workspace import Workspace

SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin", "/usr/local/sbin", "/usr/sbin", "/sbin")
_PROGRAMS = ("node", "npm", "go", "java", "mvn", "gradle", "ruby", "php")
# What an installation needs of its prefix, which may also be ~/.local or hold an etc/npmrc.
_PREFIX_PARTS = ("bin", "lib", "lib64", "libexec", "include", "pyvenv.cfg")
_VERSION = re.compile(r"\w[\w.+-]*")


@dataclass
class Toolchain:
    readable: list[Path] = field(default_factory=list)
    path: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    home_files: dict[str, str] = field(default_factory=dict)
    """Settings of package managers, without the credentials that the user's own may hold."""
    home_links: dict[str, Path] = field(default_factory=dict)
    python: Path | None = None


def find_toolchain(settings: Settings, workspace: Workspace) -> Toolchain:
    """Only the user's settings and path decide what is shown: a repository can't widen it."""
    environment = settings.environment
    home = Path(environment.get("HOME") or Path.home())
    found = Toolchain()
    for entry in settings.sandbox.paths:
        folder = Path(entry).expanduser().absolute()
        if not folder.exists():
            raise RootwardError(Code.INVALID, f"{folder} does not exist; correct `sandbox.paths`.")
        found.readable.append(folder)
        found.path += [str(folder / "bin")] if (folder / "bin").is_dir() else []
    _add_python(found, settings, workspace, home)
    found.variables["PYTHONPATH"] = ":".join(import_folders(workspace, workspace.origin))
    for name in _PROGRAMS:
        if program := _which(name, environment):
            _add_program(found, program, home)
    if (java := environment.get("JAVA_HOME")) and os.path.isdir(java):
        found.readable.append(Path(java))
        found.variables["JAVA_HOME"] = java
    _add_go(found, environment, home, settings.sandbox.network)
    _add_cargo(found, environment, home, settings.sandbox.network)
    _add_maven(found, home, settings.sandbox.network)
    if "node_modules" in workspace.dependencies:
        found.path.append(f"{workspace.origin}/node_modules/.bin")
    found.path = [*dict.fromkeys(p for p in found.path if p not in SYSTEM_PATH), *SYSTEM_PATH]
    found.readable = [place for place in dict.fromkeys(found.readable) if place.exists()]
    return found


def import_folders(workspace: Workspace, root: str) -> list[str]:
    """Python must find the copy, also where the project is not installed or an old build is."""
    source = workspace.tree / "src"
    holds_packages = any(source.glob("*/__init__.py")) and not (source / "__init__.py").exists()
    return [f"{root}/src", root] if holds_packages else [root]


def _which(name: str, environment: Mapping[str, str]) -> Path | None:
    """A program on the path, passing over version managers' shims, which need the home folder."""
    folders = environment.get("PATH", "").split(os.pathsep)
    real = [folder for folder in folders if os.path.isabs(folder) and Path(folder).name != "shims"]
    program = shutil.which(name, path=os.pathsep.join(real))
    return Path(program) if program else None


def _links(program: Path) -> Iterator[Path]:
    """A program and each place that it links to."""
    for _ in range(10):
        yield program
        if not program.is_symlink():
            return
        program = Path(os.path.normpath(program.parent.resolve() / program.readlink()))


def _add_program(found: Toolchain, program: Path, home: Path) -> None:
    found.path.append(str(program.parent))
    for place in _links(program):
        prefix = place.parent.parent
        shared = home.is_relative_to(prefix) or prefix == home / ".local"
        if place.parent.name != "bin" or shared:
            found.readable.append(place)
        elif (prefix / "envs").is_dir() or (prefix / "etc" / "npmrc").exists():
            found.readable += [prefix / part for part in _PREFIX_PARTS]
        else:
            found.readable.append(prefix)


def _add_python(found: Toolchain, settings: Settings, workspace: Workspace, home: Path) -> None:
    environment = settings.environment
    own = [
        Path(workspace.origin, path)
        for path, real in sorted(
            workspace.dependencies.items(), key=lambda item: item[0].count("/")
        )
        if os.path.exists(f"{real}/pyvenv.cfg")
    ]
    if named := settings.sandbox.python:
        given = Path(named).expanduser()
        found.python = _interpreter(given.absolute()) or _interpreter(workspace.origin / given)
        found.python = found.python or _which(named, environment)
        if found.python is None:
            message = f"`sandbox.python` is {named}, where there is no Python; correct it."
            raise RootwardError(Code.INVALID, message)
    else:
        active = [
            Path(environment[n]) for n in ("VIRTUAL_ENV", "CONDA_PREFIX") if environment.get(n)
        ]
        candidates = map(_interpreter, [*own, *active, *_pyenv(environment, workspace, home)])
        found.python = next(filter(None, candidates), None) or _which("python3", environment)
    if found.python is None:
        return
    prefix = found.python.parent.parent
    if named or prefix not in own:
        _add_program(found, found.python, home)
    else:
        # The repository's own link is followed only as far as a real installation of Python.
        found.path.append(str(found.python.parent))
        for place in list(_links(found.python))[1:]:
            if place.name.startswith(("python", "pypy")) and _is_python(place.resolve()):
                _add_program(found, place, home)
    if (prefix / "pyvenv.cfg").is_file():
        found.variables["VIRTUAL_ENV"] = str(prefix)
        # An environment of copies has no link that leads to its standard library.
        base = re.search(r"(?m)^home = (/.*)$", (prefix / "pyvenv.cfg").read_text(errors="replace"))
        if base and not found.python.is_symlink() and _is_python(Path(base[1], "python3")):
            _add_program(found, Path(base[1], "python3"), home)
    elif found.python.name != "python":
        found.home_links["bin/python"] = found.home_links["bin/python3"] = found.python
        found.path.insert(0, f"{HOME}/bin")


def _is_python(program: Path) -> bool:
    return any(program.parent.parent.glob("lib*/py*/os.py"))


def _interpreter(place: Path) -> Path | None:
    options = place / "bin" / "python", place / "bin" / "python3", place
    return next((option for option in options if option.is_file()), None)


def _pyenv(environment: Mapping[str, str], workspace: Workspace, home: Path) -> Iterator[Path]:
    root = Path(environment.get("PYENV_ROOT") or home / ".pyenv")
    if str(root / "shims") not in environment.get("PATH", "").split(os.pathsep):
        return
    versions = [environment.get("PYENV_VERSION", "")]
    local = workspace.locate(".python-version")
    for file in [*([local.real] if local else []), root / "version"]:
        if file.is_file():
            versions.append(file.read_text(errors="replace"))
    for text in versions:
        if version := _VERSION.search(text):
            yield root / "versions" / version[0]
            yield from sorted(root.glob(f"versions/{version[0]}.*"), reverse=True)


def _add_go(found: Toolchain, environment: Mapping[str, str], home: Path, network: bool) -> None:
    go_path = Path((environment.get("GOPATH") or str(home / "go")).split(os.pathsep)[0])
    modules = Path(environment.get("GOMODCACHE") or go_path / "pkg" / "mod")
    found.readable.append(modules)
    if not network:
        found.variables |= {"GOMODCACHE": str(modules)} if modules.is_dir() else {}
        found.variables |= {"GOPROXY": "off", "GOFLAGS": "-buildvcs=false"}


def _add_cargo(found: Toolchain, environment: Mapping[str, str], home: Path, network: bool) -> None:
    if not (cargo := _which("cargo", environment)):
        return
    cargo_home = Path(environment.get("CARGO_HOME") or home / ".cargo")
    rustup = Path(environment.get("RUSTUP_HOME") or home / ".rustup")
    if cargo.parent == cargo_home / "bin":
        found.path.append(str(cargo.parent))
        found.readable.append(cargo.parent)
    else:
        _add_program(found, cargo, home)
    if rustup.is_dir():
        found.readable.append(rustup)
        found.variables["RUSTUP_HOME"] = str(rustup)
    if network:
        return
    found.variables["CARGO_NET_OFFLINE"] = "true"
    for name in "registry", "git":
        if (cargo_home / name).is_dir():
            found.readable.append(cargo_home / name)
            found.home_links[f".cargo/{name}"] = cargo_home / name
    # Downloads are filed under their mirror's address, so cargo must know the mirrors.
    with suppress(OSError, ValueError):
        sources = tomllib.loads((cargo_home / "config.toml").read_text()).get("source", {})
        found.home_files[".cargo/config.toml"] = "".join(
            f'source."{name}".{key} = "{_without_login(value)}"\n'
            for name, source in sources.items()
            for key, value in source.items()
            if key in ("replace-with", "registry")
        )


def _without_login(address: str) -> str:
    parts = urlsplit(address)
    return urlunsplit(parts._replace(netloc=parts.netloc.rpartition("@")[2], query=""))


def _add_maven(found: Toolchain, home: Path, network: bool) -> None:
    # Java takes the home folder from the system's list of users, not from the environment.
    found.variables["MAVEN_OPTS"] = f"-Duser.home={HOME}"
    repository = home / ".m2" / "repository"
    if network or not repository.is_dir():
        return
    found.readable.append(repository)
    found.home_links[".m2/repository"] = repository
    root = ElementTree.Element("settings")
    ElementTree.SubElement(root, "offline").text = "true"
    mirrors = ElementTree.SubElement(root, "mirrors")
    # Offline, Maven accepts a file only from a mirror with the id that it came from.
    with suppress(OSError, ElementTree.ParseError):
        for mirror in ElementTree.parse(home / ".m2" / "settings.xml").iterfind(".//{*}mirror"):
            copy = ElementTree.SubElement(mirrors, "mirror")
            for name in "id", "mirrorOf":
                ElementTree.SubElement(copy, name).text = mirror.findtext(f"{{*}}{name}")
            ElementTree.SubElement(copy, "url").text = "https://offline.invalid/"
    found.home_files[".m2/settings.xml"] = ElementTree.tostring(root, encoding="unicode")
