"""Other people's files give their known answers."""

import json

import pytest

from support import SHARED, counts

SAMPLES = SHARED / "samples"
REPLIES = sorted(file for kind in ("eml", "html") for file in (SAMPLES / "email-replies").glob(f"*.{kind}"))


def passages(box):
    return [passage for episode in box.episodes() for passage in box.json("show", episode["id"])["passages"]]


def turns(box):
    """A long turn is stored as several passages in a row."""
    return list({(one["speaker"], one["time"]): one for one in reversed(passages(box))}.values())


def test_real_transcripts_give_twelve_prompts_and_no_tool_output(box):
    projects = SAMPLES / "real-transcripts/projects"
    assert box.json("ingest", "sessions", projects, "--settle-minutes", 0)["added"] == 2
    prompts = [turn for turn in turns(box) if turn["speaker"] == "user"]
    assert len(prompts) == 12
    for prompt in prompts:
        assert prompt["text"] in [result["text"] for result in box.recall("--all-groups", f" {prompt['text']}")]
    stored = "\n".join(passage["text"] for passage in passages(box))
    assert not any(mark in stored for mark in ("<system-reminder>", "<command-name>", "<ide_", "Warmup", "Caveat:"))
    rows = [json.loads(line) for file in projects.rglob("*.jsonl") for line in file.read_text().splitlines()]
    blocks = [block for row in rows if row["type"] == "user" for block in row["message"]["content"]]
    outputs = [str(block["content"]) for block in blocks if isinstance(block, dict) and "tool_use_id" in block]
    assert outputs and not any(output[:80] in stored for output in outputs if len(output) > 80)


def test_the_slack_export_gives_every_message_that_is_not_an_event(box):
    flags = ["--min-words", 0, "--min-day-messages", 1, "--workspace-slug", "sample"]
    report = box.json("ingest", "slack", SAMPLES / "slack/export.zip", *flags)
    # One of the 17 day files holds nothing but events.
    assert counts(report) == [16, 0, 0, 0, 0]
    assert report["dropped"] == {"joins, leaves and other events": 11}
    assert len({passage["link"] for passage in passages(box)}) == 158 - 11
    assert len({episode["name"].split()[0] for episode in box.episodes()}) == 2
    assert not any("<@" in passage["text"] for passage in passages(box))


def test_markdown_is_not_cut_at_front_matter_or_inside_fences(box):
    ingest = ["ingest", "folder", SAMPLES / "markdown/decisions"]
    added = box.json(*ingest)["added"]
    texts = [box.json("show", episode["id"])["text"] for episode in box.episodes()]
    assert any("\n## " in text.partition("```")[2] for text in texts)
    assert all(sum(line.startswith("```") for line in text.splitlines()) % 2 == 0 for text in texts)
    assert not any(text.startswith(("---", "parent:")) for text in texts)
    assert counts(box.json(*ingest)) == [0, 0, added, 0, 0]


@pytest.mark.parametrize("sample", REPLIES, ids=lambda sample: sample.name)
def test_a_reply_loses_its_quote(box, sample):
    is_html = sample.suffix == ".html"
    headers = b"From: a@example.com\nSubject: Re: Hi\nContent-Type: text/html; charset=utf-8\n\n" * is_html
    (box.project / "reply.eml").write_bytes(headers + sample.read_bytes())
    box.ok("ingest", "email", "reply.eml", "--min-words", 1)
    [passage] = passages(box)
    assert passage["text"].split() == ("Hi. I am fine. Thanks, Alex" if is_html else "Hello").split()
