"""Input far past a limit is refused by name, in bounded memory, and costs only itself."""

import gzip
import json
import zipfile

import pytest

from support import counts

CAPPED = ["prlimit", f"--data={512 << 20}"]
MEBIBYTE = b"x" * (1 << 20)
MAIL = "From a@x.example Mon Mar 2 10:00:00 2026\nFrom: a@x.example\nMessage-ID: <{}@x.example>\n"


def gigabyte(file):
    for _ in range(1024):
        file.write(MEBIBYTE)


@pytest.fixture(scope="module")
def long_line(tmp_path_factory):
    """A line of 1 GiB, and then one that is both a note and a transcript record."""
    path = tmp_path_factory.mktemp("limits") / "long.jsonl"
    with path.open("wb") as file:
        file.write(b'{"prompt": "')
        gigabyte(file)
        file.write(b'"}\n{"episode_body": "kept", "type": "user", "message": {"content": "kept"}}\n')
    yield path
    path.unlink()


def refused(box, *args):
    done = box.run(*args, "--json", under=CAPPED)
    assert done.returncode == 1 and "limit of" in done.stderr, done.stderr
    return counts(json.loads(done.stdout))


def test_a_long_line_in_a_file(box, long_line):
    assert refused(box, "import", long_line) == [1, 0, 0, 0, 1]
    assert refused(box, "ingest", "folder", long_line) == [0, 0, 0, 0, 1]
    done = box.run("ingest", "sessions", long_line, "--settle-minutes", 0, "--min-user-turns", 1, under=CAPPED)
    assert "not JSON: 1" in done.stdout and "1 added" in done.stdout
    assert "not a mail" in box.run("ingest", "email", long_line, under=CAPPED).stderr


@pytest.mark.parametrize(("command", "code"), [("hook user-prompt", 0), ("mcp", 0), ("remember -", 1)])
def test_a_long_line_on_standard_input(box, long_line, command, code):
    done = box.run(*command.split(), under=[*CAPPED, "sh", "-c", f'exec "$@" <{long_line}', "sh"])
    said = done.stdout + done.stderr + box.run("doctor").stdout
    assert done.returncode == code and "limit of" in said


def test_a_zip_bomb(box):
    with zipfile.ZipFile(box.project / "a.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as export:
        export.writestr("channels.json", "[]")
        with export.open("general/2026-01-01.json", "w") as day:
            gigabyte(day)
    assert refused(box, "ingest", "slack", "a.zip") == [0, 0, 0, 0, 1]


def test_a_gzip_bomb(box):
    (box.project / "a.gz").write_bytes(gzip.compress(MEBIBYTE) * 1024 + gzip.compress(b'\n{"episode_body": "kept"}'))
    assert refused(box, "import", "a.gz") == [1, 0, 0, 0, 1]


def test_deep_json(box):
    box.write("deep.jsonl", '{"episode_body": "kept"}\n' + "[" * 5_000_000 + "]" * 5_000_000)
    assert refused(box, "import", "deep.jsonl") == [1, 0, 0, 0, 1]
    done = box.run("hook", "pre-tool", stdin='{"tool_input":' + "[" * 5_000_000, under=CAPPED)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.parametrize("level", ["message/rfc822\n\n", "multipart/mixed; boundary=b{0}\n\n--b{0}\n"])
def test_deep_mime(box, level):
    nested = "".join(f"Content-Type: {level}".format(depth) for depth in range(200_000))
    box.write("a.mbox", f"{MAIL.format(1)}{nested}\n\n{MAIL.format(2)}\nkept\n")
    assert refused(box, "ingest", "email", "a.mbox", "--min-words", 1)[::4] == [1, 1]
