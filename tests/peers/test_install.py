"""What `.ci/package` installed works for a user who is not root, in a home whose path has spaces."""

import shutil
import subprocess

import pytest

from claude import CLIENT, DECISION, installed
from support import AS_NOBODY, PEERS, processes_of, wait_until


@pytest.mark.parametrize("origin", ["archive", "git"])
def test_setup_and_the_loop(box, origin):
    root, box.home = box.home, box.home / "Ana's home folder"
    box.env |= {"HOME": str(box.home), "PATH": f"{box.home}/bin:/usr/bin:/bin", "PB_GRAPHITI_LLM": "rules"}
    del box.env["PB_GRAPHITI_WORKER"]
    box.project = box.checkout("web shop")
    # Neither is on the PATH, and the peers' own folder may be closed to other users.
    box.binary = shutil.copy(PEERS / origin / "bin/pbg", box.home / "pbg")
    with installed(box, shutil.copy(CLIENT, root / "claude")) as claude:
        subprocess.run(["chown", "-hR", "nobody:nogroup", root], check=True)
        claude.under = AS_NOBODY
        done = box.run("setup", "--yes", under=AS_NOBODY)
        assert done.returncode == 0, done.stderr
        claude.talk(DECISION)
        wait_until(lambda: not processes_of(box))
        second = claude.talk("Why does the ledger need tax rounded per line?")
        assert DECISION in second and "claude-code-session://" in second
        assert box.run("doctor", under=AS_NOBODY).returncode == 0
