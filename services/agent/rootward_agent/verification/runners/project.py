"""A project's files, as the search for its suites sees them."""

import posixpath
from collections.abc import Sequence

from rootward.test_files import is_sample, is_test_file
from rootward_agent.verification.files import Tree


class Project:
    def __init__(self, tree: Tree, changed: Sequence[str]) -> None:
        self.tree = tree
        self.changed = changed

    def folders(self, *manifests: str) -> list[str]:
        """Projects among samples and test data count only if the patch changes their code."""
        folders = dict.fromkeys(map(posixpath.dirname, self.tree.named(*manifests)))
        code = [path for path in self.changed if not is_test_file(path)]
        return [
            folder
            for folder in folders
            if not (is_sample(f"{folder}/") or is_test_file(f"{folder}/"))
            or any(path.startswith(f"{folder}/") for path in code)
        ]

    def outermost(self, *manifests: str) -> list[str]:
        folders = self.folders(*manifests)
        return [f for f in folders if not any(holds(outer, f) for outer in folders)]

    def cases_in(self, folder: str, suffix: str) -> list[str]:
        return [p for p in self.tree.case_files if holds(folder, p) and p.endswith(suffix)]

    def has(self, folder: str, name: str) -> bool:
        return posixpath.join(folder, name) in self.tree.paths

    def text(self, folder: str, name: str) -> str:
        return self.tree.text(posixpath.join(folder, name))


def holds(folder: str, path: str) -> bool:
    return path != folder and (not folder or path.startswith(f"{folder}/"))
