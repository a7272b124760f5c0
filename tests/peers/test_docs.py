"""The manual's commands run, its settings are known, and its links lead somewhere."""

import re
import shlex
import subprocess

import pytest

import inputs
from claude import installed
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These are what CI itself is made of.
RUN_BY = {"cargo install --locked --path . && pbg setup": ".ci/package", "cargo test --locked": ".ci/run"}


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def having(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


@having("sh")
def test_each_command_runs_or_is_marked_as_not_run(box, page):
    box.env["PB_GRAPHITI_LLM"] = "rules"
    inputs.write_documents(box.project / "docs", 2)
    inputs.write_slack(box.project / "slack-export", 2)
    inputs.write_mbox(box.project / "mail.mbox", 1)
    inputs.write_history(box.home, box.project, 10)
    box.write("app/code/Acme/Tax/etc/module.xml", '<config><module name="Acme_Tax"/></config>')
    lines = [line for block in blocks(page, "sh") if not block.startswith("# Not run") for line in block.splitlines()]
    for line, script in RUN_BY.items():
        if shown := [one for one in lines if one.partition("#")[0].strip() == line]:
            assert " ".join(line.split()[:3]) in (ROOT / script).read_text()
            lines.remove(shown[0])
    with installed(box):
        (box.home / "bin/pbg").symlink_to(box.binary)
        argv = ["bash", "-euo", "pipefail", "-c", "\n".join(lines)]
        done = subprocess.run(argv, cwd=box.project, env=box.env, input="", capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_each_command_named_in_the_text_has_its_flags(box):
    spans = [span for page in PAGES for span in re.findall(r"`(pbg [^`]+)`", prose(page))]
    lines = [line for page in PAGES for block in blocks(page, "sh") for line in re.findall(r"(?m)^pbg .*", block)]
    for command in spans + lines:
        words = shlex.split(command)[1:]
        names = words[: 2 if words[0] in ("ingest", "model", "rule", "snapshot") else 1]
        usage = box.ok("--help") if words[0].startswith("-") else box.ok("help", *names)
        assert all(word.partition("=")[0] in usage for word in words if word.startswith("--")), command


def test_each_setting_is_known(box):
    for block in blocks(ROOT / "docs/configuration.md", "toml"):
        box.write(box.store / "config.toml", re.sub(r"(?m)^# ", "", block))
        assert "settings:" not in box.run("doctor").stdout


def test_each_link_leads_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", prose(page)):
            target = page.parent / path
            headings = re.findall(r"(?m)^#+ (.*)", prose(target)) if anchor else []
            assert target.exists() and anchor in [
                "",
                *(one.lower().replace(" ", "-").replace(".", "") for one in headings),
            ], path
