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
from rootward.errors import invalid
from rootward_agent.environment.sandbox import caches, python_environments
from rootward_agent.environment.sandbox.contract import HOME
from rootward_agent.environment.workspace import Workspace

SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin", "/usr/local/sbin", "/usr/sbin", "/sbin")
_PROGRAMS = ("node", "npm", "go", "java", "mvn", "gradle", "ruby", "php", "erl", "elixir")
_PACKAGE_MANAGERS = ("pnpm", "yarn", "corepack", "poetry")
# Each is one file, and may lie among other programs' credentials, as in ~/.cargo/bin.
_SINGLE_FILES = ("bun", "bunx", "uv")
# In a conda environment, these can hold variables that the user has set, and other environments.
_CONDA_PRIVATE = ("conda-meta", "etc", "envs", "pkgs")
_OFFLINE = {
    "COREPACK_ENABLE_NETWORK": "0",
    "COREPACK_DEFAULT_TO_LATEST": "0",
    "YARN_ENABLE_NETWORK": "0",
    "UV_OFFLINE": "1",
    "HEX_OFFLINE": "1",
}
# What is installed is read-only, and a patch is no place for a package manager's notes.
NO_INSTALLING = {
    "COREPACK_ENABLE_AUTO_PIN": "0",
    "pnpm_config_verify_deps_before_run": "false",
    "UV_NO_SYNC": "1",
}
BUNDLER = ("BUNDLE_PATH", "BUNDLE_WITH", "BUNDLE_WITHOUT")
# What an installation needs of its prefix, which may also be ~/.local or hold an etc/npmrc.
_PREFIX_PARTS = ("bin", "lib", "lib64", "libexec", "include", "pyvenv.cfg")


@dataclass
class Toolchain:
    readable: list[Path] = field(default_factory=list)
    path: list[str] = field(default_factory=list)
    variables: dict[str, str] = field(default_factory=dict)
    home_files: dict[str, str] = field(default_factory=dict)
    """Settings of package managers, without the credentials that the user's own may hold."""
    home_links: dict[str, Path] = field(default_factory=dict)
    cache_files: dict[str, str] = field(default_factory=dict)
    """Like `home_files`, in the cache folder that the sandbox holds alone."""
    cache_links: dict[str, Path] = field(default_factory=dict)
    python: Path | None = None


def find_toolchain(settings: Settings, workspace: Workspace) -> Toolchain:
    """Only the user's settings and path decide what is shown: a repository can't widen it."""
    environment = settings.environment
    home = Path(environment.get("HOME") or Path.home())
    network = settings.sandbox.network
    found = Toolchain(variables=caches.VARIABLES | NO_INSTALLING | ({} if network else _OFFLINE))
    for entry in settings.sandbox.paths:
        folder = Path(entry).expanduser().absolute()
        if not folder.exists():
            raise invalid(f"{folder} does not exist; correct `sandbox.paths`.")
        found.readable.append(folder)
        found.path += [str(folder / "bin")] if (folder / "bin").is_dir() else []
    _add_python(found, settings, workspace, home)
    found.variables["PYTHONPATH"] = ":".join(import_folders(workspace, workspace.origin))
    for name in (*_PROGRAMS, *_PACKAGE_MANAGERS):
        if program := _which(name, environment):
            _add_program(found, program, home)
    for name in _SINGLE_FILES:
        if program := _which(name, environment):
            found.path.append(str(program.parent))
            found.readable += _links(program)
    _add_node_stores(found, environment, home, network)
    if not network:
        _keep_installed_pnpm(found, workspace)
    if (java := environment.get("JAVA_HOME")) and os.path.isdir(java):
        found.readable.append(Path(java))
        found.variables["JAVA_HOME"] = java
    _add_go(found, environment, home, network)
    _add_cargo(found, environment, home, network)
    _add_maven(found, home, network)
    _add_gradle(found, environment, home, network)
    _add_mix(found, environment, home)
    _add_bundler(found, Path(workspace.origin))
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
    if (
        program.is_symlink()
        and str(program.parent) not in SYSTEM_PATH
        and not _has_own_prefix(program, home)
    ):
        # Shown alone it would be a file, and the program would not find the rest of itself.
        found.home_links[f"bin/{program.name}"] = list(_links(program))[-1]
        found.path.append(f"{HOME}/bin")
    found.path.append(str(program.parent))
    for place in _links(program):
        prefix = place.parent.parent
        if package := re.match(r".*/node_modules/(@[^/]+/)?[^/.][^/]*(?=/)", str(place)):
            found.readable.append(Path(package[0]))
        elif not _has_own_prefix(place, home):
            found.readable.append(place)
        elif (prefix / "conda-meta").is_dir() and not (prefix / "envs").is_dir():
            found.readable += [p for p in prefix.glob("[!.]*") if p.name not in _CONDA_PRIVATE]
        elif (prefix / "envs").is_dir() or (prefix / "etc" / "npmrc").exists():
            found.readable += [prefix / part for part in _PREFIX_PARTS]
        else:
            found.readable.append(prefix)
        # A tool that pipx or uv installed runs on the Python of its own environment.
        if program.name in _PACKAGE_MANAGERS and (prefix / "pyvenv.cfg").is_file():
            _add_base_python(found, prefix / "bin" / "python", home)


def _has_own_prefix(program: Path, home: Path) -> bool:
    prefix = program.parent.parent
    is_shared = home.is_relative_to(prefix) or prefix == home / ".local"
    return program.parent.name == "bin" and not is_shared


def _add_base_python(found: Toolchain, python: Path, home: Path) -> None:
    """Follow an environment's link only as far as a real installation of Python."""
    for place in list(_links(python))[1:]:
        if place.name.startswith(("python", "pypy")) and _is_python(place.resolve()):
            _add_program(found, place, home)


def _add_python(found: Toolchain, settings: Settings, workspace: Workspace, home: Path) -> None:
    environment = settings.environment
    own = python_environments.own_environments(workspace)
    if named := settings.sandbox.python:
        given = Path(named).expanduser()
        found.python = _interpreter(given.absolute()) or _interpreter(workspace.origin / given)
        found.python = found.python or _which(named, environment)
        if found.python is None:
            raise invalid(f"`sandbox.python` is {named}, where there is no Python; correct it.")
    else:
        candidates = map(_interpreter, python_environments.candidates(environment, workspace, home))
        found.python = next(filter(None, candidates), None) or _which("python3", environment)
    if found.python is None:
        return
    prefix = found.python.parent.parent
    if named or prefix not in own:
        _add_program(found, found.python, home)
    else:
        found.path.append(str(found.python.parent))
        _add_base_python(found, found.python, home)
    if (prefix / "pyvenv.cfg").is_file():
        found.variables["VIRTUAL_ENV"] = found.variables["UV_PROJECT_ENVIRONMENT"] = str(prefix)
        if _lacks_bytecode(prefix):
            found.variables["PYTHONPYCACHEPREFIX"] = f"{caches.OWN}/{caches.BYTECODE}"
        # An environment of copies has no link that leads to its standard library.
        base = re.search(r"(?m)^home = (/.*)$", (prefix / "pyvenv.cfg").read_text(errors="replace"))
        if base and not found.python.is_symlink() and _is_python(Path(base[1], "python3")):
            _add_program(found, Path(base[1], "python3"), home)
    elif found.python.name != "python":
        target = found.home_links.get(f"bin/{found.python.name}", found.python)
        found.home_links["bin/python"] = found.home_links["bin/python3"] = target
        found.path.insert(0, f"{HOME}/bin")


def _lacks_bytecode(prefix: Path) -> bool:
    """uv and Poetry don't compile what they install, and a command can't write beside it."""
    packages = [file.parent for file in prefix.glob("lib/*/site-packages/*/__init__.py")]
    return any(not (package / "__pycache__").is_dir() for package in packages)


def _is_python(program: Path) -> bool:
    return any(program.parent.parent.glob("lib*/py*/os.py"))


def _interpreter(place: Path) -> Path | None:
    options = place / "bin" / "python", place / "bin" / "python3", place
    return next((option for option in options if option.is_file()), None)


def _add_node_stores(
    found: Toolchain, environment: Mapping[str, str], home: Path, network: bool
) -> None:
    """Where pnpm and corepack keep the versions that projects pin, and Yarn its packages."""
    data = Path(environment.get("XDG_DATA_HOME") or home / ".local/share")
    cache = Path(environment.get("XDG_CACHE_HOME") or home / ".cache")
    usual = {
        "PNPM_HOME": data / "pnpm",
        "COREPACK_HOME": cache / "node/corepack",
        "YARN_GLOBAL_FOLDER": home / ".yarn/berry",
    }
    for variable, default in usual.items():
        folder = Path(environment.get(variable) or default)
        if folder.is_dir() and not home.is_relative_to(folder):
            found.readable.append(folder)
            found.variables |= {} if network else {variable: str(folder)}


def _keep_installed_pnpm(found: Toolchain, workspace: Workspace) -> None:
    """Offline, pnpm fails if a project pins a version that it has not downloaded."""
    version = "*"
    with suppress(OSError):
        manifest = (workspace.tree / "package.json").read_text(errors="replace")
        if pinned := re.search(r'"packageManager"\s*:\s*"pnpm@(\d[\w.-]*)', manifest):
            version = pinned[1]
    store = found.variables.get("PNPM_HOME")
    if not store or not any(Path(store).glob(f".tools/*/{version}")):
        # A variable would not do: pnpm hands `false` on to its scripts as an empty text.
        found.home_files[".config/pnpm/rc"] = "manage-package-manager-versions=false\n"


def _add_go(found: Toolchain, environment: Mapping[str, str], home: Path, network: bool) -> None:
    go_path = Path((environment.get("GOPATH") or str(home / "go")).split(os.pathsep)[0])
    modules = Path(environment.get("GOMODCACHE") or go_path / "pkg" / "mod")
    found.readable.append(modules)
    # A warm cache must not answer for a test, whose next run may fail.
    found.variables["GOFLAGS"] = "-buildvcs=false -count=1"
    if not network:
        found.variables |= {"GOMODCACHE": str(modules)} if modules.is_dir() else {}
        found.variables["GOPROXY"] = "off"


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


def _add_mix(found: Toolchain, environment: Mapping[str, str], home: Path) -> None:
    """Mix refuses a project whose packages come from Hex unless it has Hex, and Rebar for some."""
    theirs = Path(environment.get("MIX_HOME") or home / ".mix")
    for name in "archives", "elixir", "rebar3":
        if (theirs / name).exists():
            found.readable.append(theirs / name)
            found.home_links[f".mix/{name}"] = theirs / name


def _add_bundler(found: Toolchain, project: Path) -> None:
    """Where the gems are, and which groups are installed. The file may hold credentials too."""
    if (config := project / ".bundle" / "config").is_file():
        with suppress(OSError, ValueError):
            setting = rf'(?m)^({"|".join(BUNDLER)}): "?([\w./: -]+)'
            found.variables.update(re.findall(setting, config.read_text()))


def _add_maven(found: Toolchain, home: Path, network: bool) -> None:
    # Java takes the home folder from the system's list of users, not from the environment.
    found.variables["MAVEN_OPTS"] = f"-Duser.home={HOME}"
    repository = home / ".m2" / "repository"
    if network or not repository.is_dir():
        return
    found.readable.append(repository)
    found.home_links[".m2/repository"] = repository
    if (downloads := home / ".m2" / "wrapper" / "dists").is_dir():
        found.readable.append(downloads)
        found.home_links[".m2/wrapper/dists"] = downloads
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


def _add_gradle(
    found: Toolchain, environment: Mapping[str, str], home: Path, network: bool
) -> None:
    """Gradle writes to its home, so it gets a new one that reads the user's downloads."""
    theirs = Path(environment.get("GRADLE_USER_HOME") or home / ".gradle")
    found.variables["GRADLE_USER_HOME"] = f"{caches.OWN}/gradle"
    if (theirs / "caches" / "modules-2").is_dir():
        found.readable.append(theirs / "caches" / "modules-2")
        found.variables["GRADLE_RO_DEP_CACHE"] = str(theirs / "caches")
    kits = [java.parent.parent for java in theirs.glob("jdks/*/bin/java")]
    found.readable += [*kits, theirs / "wrapper" / "dists"]
    found.cache_files["gradle/gradle.properties"] = (
        "org.gradle.daemon=false\norg.gradle.vfs.watch=false\norg.gradle.welcome=never\n"
        f"org.gradle.java.installations.paths={','.join(map(str, kits))}\n"
    )
    offline = "" if network else "gradle.startParameter.offline = true\n"
    found.cache_files["gradle/init.d/offline.gradle"] = offline
    # The wrapper takes a lock beside a distribution, even one that is unpacked already.
    for mark in theirs.glob("wrapper/dists/*/*/*.ok"):
        found.cache_files[f"gradle/{mark.relative_to(theirs)}"] = ""
        for unpacked in filter(Path.is_dir, mark.parent.iterdir()):
            found.cache_links[f"gradle/{unpacked.relative_to(theirs)}"] = unpacked
