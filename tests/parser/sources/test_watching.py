"""A watched folder's listing equals a whole scan's, at once after any change."""

import errno
import mmap
import os
import random
import shutil
from pathlib import Path

import pytest

from rootward_parser.sources import inotify, watching
from rootward_parser.sources.folder import Folder
from rootward_parser.sources.git import Git
from rootward_parser.sources.watched_tree import WatchedTree
from rootward_parser.sources.working_tree import WorkingTree
from tests.parser.indexing import SHOP, index
from tests.repositories import run_git, write_repository

FILES = {"a/x.py": "1", "a/b/y.py": "2", "c/z.py": "3", "top.py": "4", ".gitignore": "out/\n"}


class Scans:
    def __init__(self, root, settings, subfolder="", in_git=True):
        self._made = str(root), subfolder, Git(settings.environment, 60, lambda: None), settings
        self._in_git, self.folder = in_git, watching.WatchedFolder(*self._made)
        self._tree = WatchedTree(self.folder, str(root), settings) if in_git else self.folder
        self.agree()

    def agree(self):
        """Returns whether the watcher spared itself a whole scan."""
        watched, whole = self._tree.scan(), Folder(*self._made)
        tree = WorkingTree(whole, self._made[0], self._made[3]) if self._in_git else whole
        assert watched == tree.scan()
        return self.folder.touched is not None


@pytest.fixture
def scans(settings, monkeypatch):
    # Otherwise a file that was just written is looked at again, with or without a notice.
    monkeypatch.setattr(Folder, "_stamp", lambda _, s: hash((s.st_size, s.st_ino, s.st_ctime_ns)))
    made = []
    yield lambda *given, **named: made.append(Scans(given[0], settings, **named)) or made[-1]
    for each in made:
        each.folder.close()


def change(root, chance, in_git):
    folders = ["", "a/", "a/b/", "c/", "out/", "d/e/", "node_modules/"]
    names = ["x.py", "y.py", "new.log", "pyvenv.cfg", ".gitignore", "b", "e", "i.png", "\udce9.py"]
    one, other = (root / (chance.choice(folders) + chance.choice(names)) for _ in range(2))
    folder, another = (root / chance.choice(folders[1:]) for _ in range(2))

    def write():
        one.parent.mkdir(parents=True, exist_ok=True)
        one.write_text(chance.choice(["*.log\n", "y.py\n", "b/\n"]) + "#" * chance.randrange(99))

    changes = [
        *[write] * 6,
        one.unlink,
        lambda: one.chmod(0o755),
        lambda: one.replace(other),
        lambda: one.symlink_to(folder),
        lambda: folder.rename(another),
        lambda: shutil.rmtree(folder),
        lambda: folder.mkdir(parents=True),
    ]
    if in_git:
        changes += [
            lambda: run_git(root, "add", "-A"),
            lambda: run_git(root, "commit", "-q", "--allow-empty", "-m", "More"),
            lambda: (root / ".git/info/exclude").write_text(chance.choice(["", "x.py", "d"])),
        ]
    try:
        chance.choice(changes)()
    except OSError:
        change(root, chance, in_git)


@pytest.mark.parametrize(
    ("in_git", "steps"), [(False, 150), pytest.param(True, 80, marks=pytest.mark.slow)]
)
def test_random_changes(scans, repository, in_git, steps):
    root, chance = repository(FILES, git=in_git), random.Random(150)
    watched, spared = scans(root, in_git=in_git), 0
    for _ in range(steps):
        for _ in range(chance.randint(1, 3)):
            change(root, chance, in_git)
        spared += watched.agree()
    assert spared > steps // 3


def test_an_edit_costs_no_look_at_other_folders(scans, repository, monkeypatch):
    root = repository(FILES)
    watched, scandir, seen = scans(root), os.scandir, []
    (root / "a/b/.y.py.swp").write_text("saved as editors do")
    (root / "a/b/.y.py.swp").replace(root / "a/b/y.py")
    with monkeypatch.context() as patched:
        patched.setattr(os, "scandir", lambda path: seen.append(path) or scandir(path))
        assert watched._tree.scan().origin.uncommitted
    assert seen == [f"{root}/a/b/"]

    (root / "a/b/y.py").write_text(FILES["a/b/y.py"])
    assert watched.agree() and not watched._tree.scan().origin.uncommitted


def test_what_only_git_knows_is_seen(scans, repository):
    root = repository(FILES)
    write_repository(root / "inner", {"i.py": ""})
    write_repository(root, {"out/kept.py": "", "top.py": "changed"}, git=False)
    watched = scans(root)
    for folder, *command in (
        (root, "add", "-f", "out/kept.py"),
        (root, "commit", "-qam", "More"),
        (root, "reset", "-q", "--soft", "HEAD~"),
        (root, "checkout", "-qb", "topic"),
        (root / "inner", "commit", "-q", "--allow-empty", "-m", "More"),
        (root / "c", "init", "-q"),
    ):
        run_git(folder, *command)
        watched.agree()


def test_a_new_ignore_rule_outside_the_tree_is_seen(scans, repository):
    root = repository(FILES)
    shutil.rmtree(root / "c")
    write_repository(root, {"c": "in the place of a tracked folder", "new.py": ""}, git=False)
    (root / "link").symlink_to("top.py")
    watched = scans(root)
    for rule in "link", "", "c", "", "new.py", "":
        (root / ".git/info/exclude").write_text(rule)
        watched.agree()


def test_a_subfolder_sees_changes_above_it(scans, repository):
    root = repository(FILES)
    watched = scans(root, subfolder="a")
    for files in {"a/new.py": ""}, {"top.py": "more"}, {".gitignore": "new.py"}, {"go.mod": "m"}:
        write_repository(root, files, git=False)
        watched.agree()


def test_writes_through_a_hard_link_or_a_mapping_are_seen(scans, repository, tmp_path):
    root = repository(FILES, git=False)
    os.link(root / "top.py", tmp_path / "elsewhere")
    watched = scans(root, in_git=False)
    (tmp_path / "elsewhere").write_text("longer")
    assert watched.agree()
    with (root / "a/x.py").open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[:] = b"9"
    assert watched.agree() and "a/x.py" in watched.folder.touched


def test_a_folder_that_takes_the_place_of_the_watched_one_is_scanned(scans, tmp_path):
    watched = scans(write_repository(tmp_path / "above/root", FILES, git=False), in_git=False)
    (tmp_path / "above").rename(tmp_path / "moved")
    write_repository(tmp_path / "above/root", {"other.py": ""}, git=False)
    assert not watched.agree() and watched.agree()


def test_an_overflow_of_the_kernels_queue_leads_to_a_whole_scan(scans, repository):
    root = repository(FILES, git=False)
    watched = scans(root, in_git=False)
    most = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    # Equal notices in a row would count as one.
    for path in [str(root / "a/x.py"), str(root / "c/z.py")] * (most // 2 + 1):
        os.chmod(path, 0o644)
    (root / "top.py").write_text("its notice is dropped")
    assert not watched.agree() and watched.agree()


def test_at_the_limit_of_watches_every_scan_is_whole(scans, repository, monkeypatch):
    root, add = repository(FILES, git=False), inotify.Inotify.add

    def limited(self, folder, **named):
        if folder.endswith("/new/"):
            raise OSError(errno.ENOSPC, "No space left on device")
        return add(self, folder, **named)

    monkeypatch.setattr(inotify.Inotify, "add", limited)
    watched = scans(root, in_git=False)
    write_repository(root, {"new/n.py": ""}, git=False)
    watched.agree()
    for text in "one", "three":
        (root / "new/n.py").write_text(text)
        assert not watched.agree()


def test_only_a_local_file_system_is_trusted(tmp_path):
    assert inotify.reports_every_change(f"{tmp_path}/")
    assert not inotify.reports_every_change("/proc/self/")
    assert not inotify.reports_every_change("/"), "others are mounted below it"


async def test_an_edit_just_before_indexing_is_in_the_snapshot(runtime, repository):
    folder = repository(SHOP)
    for number in range(5):
        (folder / "shop/mail.py").write_text(f"def send{number}(): ...\n")
        assert f"shop/mail.py::send{number}" in (await index(runtime, folder)).symbols
