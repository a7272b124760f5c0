"""Each way of installing works for a user who is not root, in a home whose path has spaces."""

import json
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from claude import CLIENT, DECISION, installed
from support import AS_NOBODY, PEERS, ROOT, processes_of, wait_until

DIST = ROOT / "target/dist"


def run(box, *argv, check=True):
    return subprocess.run(argv, cwd=box.home, env=box.env, capture_output=True, text=True, check=check)


def by_cargo(origin):
    # Neither is on the PATH, and the peers' own folder may be closed to other users.
    return lambda box: shutil.copy(PEERS / origin / "bin/pbg", box.home / "pbg")


def by_script(box):
    assert "not on your PATH" in run(box, "sh", shutil.copytree(DIST, box.home / "Downloads") / "install.sh").stdout
    return box.home / ".local/bin/pbg"


def by_npm(*flags):
    def install(box):
        package = shutil.copy(next(DIST.glob("*.tgz")), box.home)
        run(box, "npm", "install", "--global", "--offline", "--prefix", box.home / "npm", *flags, package)
        command = box.home / "npm/bin/pbg"
        assert command.read_bytes().startswith(b"#!" if flags else b"\x7fELF")
        return command

    return install


WAYS = {
    "crate": by_cargo("archive"),
    "git": by_cargo("git"),
    "script": by_script,
    "npm": by_npm(),
    "npm without scripts": by_npm("--ignore-scripts"),
}


@pytest.mark.parametrize("way", WAYS)
def test_setup_and_the_loop(box, way):
    root, box.home = box.home, box.home / "Ana's home folder"
    box.env |= {"HOME": str(box.home), "PATH": f"{box.home}/bin:/usr/bin:/bin", "PB_GRAPHITI_LLM": "rules"}
    del box.env["PB_GRAPHITI_WORKER"]
    box.project = box.checkout("web shop")
    box.binary = WAYS[way](box)
    with installed(box, shutil.copy(CLIENT, root / "claude")) as claude:
        subprocess.run(["chown", "-hR", "nobody:nogroup", root], check=True)
        claude.under = AS_NOBODY
        done = box.run("setup", "--yes", under=AS_NOBODY)
        assert done.returncode == 0, done.stderr
        hooks = json.loads((box.home / ".pb-graphiti/plugin/hooks/hooks.json").read_text())["hooks"]
        script = box.home / ".pb-graphiti/plugin" / hooks["UserPromptSubmit"][0]["hooks"][0]["command"].split("/", 1)[1]
        binary = shlex.split(re.search(r"^binary=(.*)", script.read_text(), re.MULTILINE)[1])[0]
        assert Path(binary).read_bytes().startswith(b"\x7fELF")
        claude.talk(DECISION)
        wait_until(lambda: not processes_of(box))
        second = claude.talk("Why does the ledger need tax rounded per line?")
        assert DECISION in second and "claude-code-session://" in second
        assert box.run("doctor", under=AS_NOBODY).returncode == 0


def test_a_damaged_archive_is_not_installed(box):
    downloads = shutil.copytree(DIST, box.home / "Downloads")
    with next(downloads.glob("*.tar.gz")).open("ab") as archive:
        archive.write(b"x")
    done = run(box, "sh", downloads / "install.sh", "--from", downloads.as_uri(), check=False)
    assert done.returncode == 1 and "checksum" in done.stderr and not (box.home / ".local").exists()


def test_the_release_runs_on_the_glibc_of_2012(box):
    binary, old = by_script(box), PEERS / "sysroot/x86_64-conda-linux-gnu/sysroot/lib64"
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", run(box, "objdump", "-p", binary).stdout))) <= 17
    under = [old / "ld-linux-x86-64.so.2", "--library-path", f"{old}:{PEERS}/conda/lib", binary]
    run(box, *under, "remember", DECISION)
    assert "ledger" in run(box, *under, "recall", "tax").stdout


def test_a_plugin_without_its_binary_says_so_once(box):
    with installed(box) as claude:
        flags = ["-p", "--plugin-dir", ROOT, "--verbose", "--output-format", "stream-json", "--include-hook-events"]
        first, second = (claude.run(*flags, stdin="hello") for _ in range(2))
    assert "without its binary" in first and "without its binary" not in second
    ended = [event for event in map(json.loads, second.splitlines()) if event.get("subtype") == "hook_response"]
    assert ended and {event["exit_code"] for event in ended} == {0}
