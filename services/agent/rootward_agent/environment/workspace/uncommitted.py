"""A working tree's uncommitted changes as a patch, read without writing to its repository."""

import shutil
import tempfile
from collections.abc import Collection
from pathlib import Path

from rootward import disk
from rootward.checkouts import Checkout
from rootward.diffs import bad_patch
from rootward.errors import Reason, ignoring
from rootward.git import joined, run_git, split
from rootward_agent.environment.workspace.git import Git
from rootward_agent.environment.workspace.patches import write_patch
from rootward_agent.environment.workspace.selection import is_build_product, select


def uncommitted_changes(folder: Path, private: Path) -> str:
    """From the commit to the working tree: staged, unstaged and untracked changes alike.

    Files that no workspace copies, such as credentials, and new ones that are build products, are
    left out. `private` is Rootward's home, in case it lies in the tree.
    """
    with tempfile.TemporaryDirectory() as made:
        scratch = Path(made)
        variables = {"GIT_DIR": str(folder / ".git"), "GIT_WORK_TREE": str(folder)}

        def theirs(*arguments: str, stdin: bytes = b"") -> bytes:
            return run_git(folder, *arguments, stdin=stdin, variables=variables)

        committed = None
        with ignoring(Reason.GIT):
            committed = set(split(theirs("ls-tree", "-r", "-z", "--name-only", "HEAD")))
        if committed is None:
            raise bad_patch(f"{folder} has no commit to compare with; give the patch itself.")
        index = folder / theirs("rev-parse", "--git-path", "index").decode().strip()
        variables["GIT_INDEX_FILE"] = str(scratch / "index")
        if index.exists():
            shutil.copy2(index, scratch / "index")
        compare = "diff", "-z", "--name-only", "--no-renames", "--ignore-submodules=all", "HEAD"
        differing = split(theirs(*compare, "--"))
        untracked = split(theirs("ls-files", "-z", "--others", "--exclude-standard"))

        copied = set(select(folder, (), private.resolve()).sources)
        folders = {str(parent) for path in committed for parent in Path(path).parents}
        old = [
            path
            for path in differing
            if path in committed and (path in copied or not disk.is_entry(folder, path))
        ]
        new = [
            path
            for path in dict.fromkeys(differing + untracked)
            if path not in committed
            and path in copied
            and disk.is_entry(folder, path)
            and not is_build_product(folder, path, folders)
        ]

        # Checked out, since a file's line ends on disk may not be those of its blob.
        (before := scratch / "before").mkdir()
        theirs("read-tree", "HEAD")
        theirs("checkout-index", f"--prefix={before}/", "-z", "--stdin", stdin=joined(old))
        ours = Git.create(scratch / "git", before)
        ours("update-index", "--add", "-z", "--stdin", stdin=joined(old))
        ours.commit()
        ours = Git(ours.directory, folder)
        ours("read-tree", "--empty")
        present = [path for path in old + new if disk.is_entry(folder, path)]
        ours("update-index", "--add", "-z", "--stdin", stdin=joined(present))
        patch = write_patch(ours)
    if not patch:
        raise bad_patch(f"{folder} has no uncommitted changes; make some, or give a patch.")
    return patch


def holds_only(folder: Path, private: Path, patches: Collection[str]) -> bool:
    """Whether the tree differs from its commit by one of the patches, and by nothing else."""
    with ignoring(Reason.BAD_PATCH):
        patch = uncommitted_changes(folder, private)
        # The patch leaves out what a commit can't hold, such as changes inside a submodule.
        changed = Checkout(folder, {}).changed()
        return patch in patches and len(changed) <= patch.count("\ndiff --git ") + 1
    return False
