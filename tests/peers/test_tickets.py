"""Tickets through the real gh, in an old and a new version, against a loopback stand-in for GitHub."""

import json
from urllib.parse import urlsplit

import pytest

from support import PEERS, SHARED, counts, stand_in

URL = "https://github.com/acme/shop"


@pytest.fixture(params=["/usr/bin/gh", PEERS / "conda/bin/gh"], ids=["debian", "conda-forge"])
def github(box, request):
    (box.home / "bin").mkdir()
    (box.home / "bin/gh").symlink_to(request.param)
    with stand_in(None) as server:
        box.env |= {"GH_HOST": "github.localhost", "GH_TOKEN": "dummy", "HTTP_PROXY": server.url}
        box.env |= {"GH_NO_UPDATE_NOTIFIER": "1", "GH_TELEMETRY": "false", "DO_NOT_TRACK": "1", "CLICOLOR_FORCE": "1"}
        yield server
    assert {one.method for one in server.requests} == {"GET"}


def post(login, body, day, anchor, **fields):
    time = f"2026-03-{day:02}T10:00:00Z"
    return {"user": {"login": login}, "body": body, "created_at": time, "html_url": f"{URL}/{anchor}"} | fields


@pytest.fixture
def lists(box, github):
    """What the stand-in answers, by path: a list, or what a function gives."""
    box.write(".git/config", '[remote "origin"]\n\turl = git@github.com:acme/shop.git\n')
    pull = {"html_url": f"{URL}/pull/2", "merged_at": "2026-03-05T10:00:00Z"}
    lists = {
        "issues": [
            post("ana", "Totals are off.", 1, "issues/1", number=1, title="Tax", comments=2),
            post("bo", None, 2, "pull/2", number=2, title="Round per line", comments=0, pull_request=pull),
            post("bo", "Bump", 2, "issues/3", number=3, title="Bump", labels=[{"name": "Dependencies"}]),
        ],
        "issues/1/comments": [
            post("bo", "Avalara rounds each line.", 2, "issues/1#issuecomment-7"),
            post("codecov[bot]", "Coverage fell.", 3, "issues/1#issuecomment-8"),
        ],
        "pulls/2/comments": [post("ana", "Use bankers rounding.", 3, "pull/2#discussion_r9", path="tax.py", line=4)],
        "pulls/2/reviews": [post("ana", "", 4, "pull/2#review-1", state="APPROVED")],
    }

    def answer(request):
        found = lists[urlsplit(request.path).path.removeprefix("/repos/acme/shop/")]
        return found() if callable(found) else (200, {}, found)

    github.script = answer
    return lists


def test_the_recorded_pages_give_thirteen_issues(box, github):
    pages = json.loads((SHARED / "samples/github/paginate-issues.json").read_text())

    def replay(request):
        asked = urlsplit(request.path)
        if asked.path.endswith("/comments"):
            return 200, {}, []
        page = next((page for page in pages if page["path"] == f"{asked.path}?{asked.query}"), pages[0])
        return 200, {"link": page["headers"]["link"]}, page["response"]

    github.script = replay
    ingest = ["ingest", "tickets", "--repo", "octokit-fixture-org/paginate-issues"]
    assert counts(box.json(*ingest)) == [13, 0, 0, 0, 0]
    github.requests.clear()
    assert counts(box.json(*ingest)) == [0, 0, 13, 0, 0] and len(github.requests) == len(pages)


def test_comments_and_reviews_keep_their_links_and_a_late_comment_is_picked_up(box, lists):
    assert counts(box.json("ingest", "tickets")) == [2, 0, 0, 1, 0]
    assert box.recall("Avalara")[0]["source"] == f"{URL}/issues/1#issuecomment-7"
    assert box.recall("bankers")[0]["text"] == "[on tax.py:4] Use bankers rounding."
    assert box.recall("approved")[0]["name"] == "acme/shop#2 (PR): Round per line"
    assert box.recall("coverage") == []
    lists["issues"][0]["updated_at"] = "2026-09-01T00:00:00Z"
    lists["issues/1/comments"].append(post("cy", "Norway needs another rule.", 9, "issues/1#issuecomment-9"))
    assert counts(box.json("ingest", "tickets", "--since", "2026-08-01")) == [0, 1, 0, 2, 0]
    assert box.recall("Norway")[0]["labels"] == ["external"]


def test_a_ticket_whose_comments_fail_costs_only_itself_and_is_read_next_time(box, lists):
    comments, lists["issues/1/comments"] = lists["issues/1/comments"], lambda: (500, {}, {"message": "Server Error"})
    done = box.run("ingest", "tickets", "--json")
    assert done.returncode == 1 and counts(json.loads(done.stdout)) == [1, 0, 0, 1, 1]
    lists["issues/1/comments"] = comments
    assert counts(box.json("ingest", "tickets")) == [1, 0, 1, 1, 0]


def test_a_rate_limit_is_waited_out(box, lists):
    answers = [(403, {"retry-after": "1"}, {"message": "secondary rate limit"}), (200, {}, lists["issues"])]
    lists["issues"] = iter(answers).__next__
    done = box.run("ingest", "tickets")
    assert done.returncode == 0 and "waiting 1 s" in done.stderr and "2 added" in done.stdout


@pytest.mark.parametrize(("status", "advice"), [(401, "gh auth login"), (404, "check the name")])
def test_a_refusal_names_the_next_step(box, lists, status, advice):
    lists["issues"] = lambda: (status, {}, {"message": "No"})
    done = box.run("ingest", "tickets")
    assert done.returncode == 1 and advice in done.stderr
