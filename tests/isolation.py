"""Whether this machine has a sandbox."""

import shutil
import subprocess

import pytest

# Bubblewrap may be installed and yet forbidden, as in most containers.
PROBE = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"]
ISOLATED = bool(shutil.which("bwrap")) and not subprocess.call(PROBE, stderr=subprocess.DEVNULL)
needs_isolation = pytest.mark.skipif(not ISOLATED, reason="needs bubblewrap")
