"""Tickets through the real gh, in an old and a new version, against a loopback stand-in for GitHub."""

import json
import ssl
import subprocess
from dataclasses import replace
from urllib.parse import urlsplit

import pytest

from support import PEERS, SHARED, Handler, counts, stand_in

URL = "https://github.com/acme/shop"
COMPANY = "github.company.example"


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


class Tunnel(Handler):
    """As a proxy, it is itself the far end of each tunnel."""

    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        with self.server.tls.wrap_socket(self.connection, server_side=True) as inner:
            Handler(inner, self.client_address, self.server)


@pytest.mark.parametrize("flags", [[], ["--repo", f"{COMPANY}/acme/shop"]], ids=["origin", "flag"])
def test_a_company_host_is_asked_with_its_own_token(box, github, lists, flags):
    make = f"openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN={COMPANY} -addext"
    subprocess.run([*make.split(), f"subjectAltName=DNS:{COMPANY}"], cwd=box.home, check=True, capture_output=True)
    github.RequestHandlerClass, github.tls = Tunnel, ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    github.tls.load_cert_chain(box.home / "cert.pem", box.home / "key.pem")
    del box.env["GH_HOST"]
    box.env |= {"HTTPS_PROXY": github.url, "SSL_CERT_FILE": f"{box.home}/cert.pem", "GH_ENTERPRISE_TOKEN": "company"}
    if not flags:
        box.write(".git/config", f'[remote "origin"]\n\turl = git@{COMPANY}:acme/shop.git\n')
    lists["issues/1/comments"][0]["html_url"] = link = f"https://{COMPANY}/acme/shop/issues/1#issuecomment-7"
    answer = github.script
    github.script = lambda request: answer(replace(request, path=request.path.removeprefix("/api/v3")))

    assert counts(box.json("ingest", "tickets", *flags)) == [2, 0, 0, 1, 0]
    assert {(one.headers["host"], one.headers["authorization"]) for one in github.requests} == {
        (COMPANY, "token company")
    }
    assert all(one.path.startswith("/api/v3/repos/acme/shop/") for one in github.requests)
    assert {found["source"]: found["labels"] for found in box.recall("Avalara")}[link] == ["external"]
