"""What pbg writes opens in the tools that it is written for."""

import subprocess
import xml.etree.ElementTree as xml

from box import Box
from support import PBG


def run(*argv, stdin=None):
    return subprocess.run(argv, input=stdin, check=True, capture_output=True)


def test_age_opens_an_export_and_pbg_opens_what_age_wrote(box):
    box.ok("remember", "The courier loses parcels.")
    key, locked = box.home / "key.txt", box.home / "memory.jsonl.age"
    run("age-keygen", "-o", key)
    recipient = run("age-keygen", "-y", key).stdout.decode().strip()
    box.ok("export", "--recipient", recipient, "-o", locked)
    export = run("age", "--decrypt", "-i", key, locked).stdout
    assert export.decode() == box.ok("export")
    locked.write_bytes(run("age", "--armor", "-r", recipient, stdin=export).stdout)
    assert Box(PBG).json("import", locked, "--identity", key)["added"] == 1


def test_graphml_is_well_formed_whatever_the_names(box):
    box.ok("link", 'Smith & <Sons> "Ltd"', "uses", "Avalara")
    graph = xml.fromstring(box.ok("export", "--format", "graphml"))
    assert 'Smith & <Sons> "Ltd"' in [data.text for data in graph.iterfind(".//{*}node/{*}data")]


def test_the_man_page_renders_without_a_warning(box):
    page = run("groff", "-man", "-ww", "-Tutf8", "-Kutf8", "-P-cbou", stdin=box.ok("man").encode())
    assert page.stderr == b"" and b"PBG INGEST EMAIL" in page.stdout


def test_bash_takes_the_completions(box):
    script = (
        box.ok("completions", "bash") + '\nCOMP_WORDS=(pbg reca); COMP_CWORD=1; _pbg pbg reca pbg; echo "$COMPREPLY"'
    )
    assert run("bash", stdin=script.encode()).stdout == b"recall\n"
