"""Finds the file that an import means, without knowing `sys.path`."""

import sys
from os.path import commonpath

from rootward.test_files import is_test_file
from rootward_parser.languages.protocols import Project
from rootward_parser.languages.python import records

_SOURCE_FOLDERS = ("", "src/")


def _parent(path: str) -> str:
    """The folder that holds a file or folder, with a closing slash unless it is the root."""
    return path[: path.rstrip("/").rfind("/") + 1]


class Modules:
    """A module is named by its file, or by its folder and a slash if it is a namespace package."""

    def __init__(self, project: Project) -> None:
        self._project = project

    def find(self, importer: str, written: str) -> str | None:
        folder, in_test = _parent(importer), is_test_file(importer)
        found = self._project.cached(
            ("py:import", folder, written, in_test), self._find, folder, written, in_test
        )
        # `import redis` in a file called redis.py means the library.
        return None if found == importer and not written.startswith(".") else found

    def submodule(self, module: str, name: str) -> str | None:
        if module.endswith("/"):
            return self._at(module.lstrip("/") + name)
        if module.rpartition("/")[2].startswith("__init__."):
            return self._at(_parent(module) + name)
        return None

    def _find(self, folder: str, written: str, in_test: bool) -> str | None:
        name = written.lstrip(".")
        relative = name.replace(".", "/")
        if name != written:
            for _ in range(len(written) - len(name) - 1):
                if not folder:
                    return None
                folder = _parent(folder)
            return self._at(folder + relative) if name else self._package(folder) or folder or "/"
        top = name.partition(".")[0]
        if top in sys.stdlib_module_names:
            return self._first_file(_SOURCE_FOLDERS, relative)
        roots = self._roots(folder)
        return (
            self._first_file(roots, relative)
            or self._elsewhere(folder, name.split("."), in_test)
            or (self._first_file((folder,), relative) if in_test else None)
            or next(
                (root + relative + "/" for root in roots if self._holds_code(root + relative)), None
            )
        )

    def _roots(self, folder: str) -> tuple[str, ...]:
        """The folders above a file that are not packages themselves, and their `src` folders."""
        roots = []
        while folder:
            if not self._package(folder):
                roots += [folder + source for source in _SOURCE_FOLDERS]
            folder = _parent(folder)
        return (*roots, *_SOURCE_FOLDERS)

    def _first_file(self, roots: tuple[str, ...], relative: str) -> str | None:
        return next(filter(None, (self._file(root + relative) for root in roots)), None)

    def _elsewhere(self, folder: str, parts: list[str], in_test: bool) -> str | None:
        """In a top-level package anywhere in the repository, perhaps below namespace packages."""
        for count, part in enumerate(parts, 1):
            ending = "/" + "/".join(parts[:count]) + "/"
            roots = [
                _parent(path).removesuffix(ending[1:])
                for path, _ in self._project.lookup(records.PACKAGE + part)
                if _parent(path).endswith(ending) and (in_test or not is_test_file(path))
            ]
            roots = [root for root in roots if not self._package(root)]
            roots.sort(
                key=lambda root: (is_test_file(root), -len(commonpath([root, folder])), root)
            )
            for root in roots:
                if found := self._at(root + "/".join(parts)):
                    return found
        return None

    def _package(self, folder: str) -> str | None:
        file = self._file(folder.rstrip("/"))
        return file if file and _parent(file) == folder else None

    def _file(self, stem: str) -> str | None:
        """A package comes before a module of its name, and source before a stub."""
        files = [path for path, _ in self._project.lookup(records.MODULE + stem)]
        return min(files, key=lambda file: (file.endswith(".pyi"), -len(file)), default=None)

    def _at(self, stem: str) -> str | None:
        return self._file(stem) or (stem + "/" if self._holds_code(stem) else None)

    def _holds_code(self, folder: str) -> bool:
        return any(
            entry.endswith((".py", ".pyi"))
            or (entry.endswith("/") and self._package(f"{folder}/{entry}"))
            for entry in self._project.entries(folder)
        )
