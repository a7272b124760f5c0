"""Mail from a real Dovecot over TLS."""

import json
from datetime import UTC, datetime, timedelta
from itertools import chain, repeat

import pytest

import dovecot
from support import counts

TODAY = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
SINCE = ["--since", (TODAY - timedelta(days=100)).date()]


def mail(number, days_ago, answers=None):
    sent = TODAY - timedelta(days=days_ago)
    headers = f"From: bo@client.example\nSubject: Order {answers or number}\nDate: {sent:%a, %d %b %Y %T %z}\n"
    headers += f"Message-ID: <{number}@client.example>\n" + (
        f"References: <{answers}@client.example>\n" * bool(answers)
    )
    return sent, f"{headers}\nParcel number {number} is late. " + "The courier has been told of it. " * 40


@pytest.fixture(scope="module")
def server():
    with dovecot.running() as server:
        server.deliver("INBOX", [mail(number, number) for number in range(1, 61)] + [mail(61, 1, answers=50)])
        yield server


@pytest.fixture
def ingest(box, server):
    box.env |= {"IMAP_HOST": "127.0.0.1", "IMAP_USER": dovecot.USER, "IMAP_PASSWORD": dovecot.PASSWORD}
    box.env["IMAP_PORT"] = str(server.port)
    return ["ingest", "email", "--ca-file", server.certificate]


def test_threads_are_joined_across_batches_and_nothing_is_marked_read(box, server, ingest):
    flags = [*ingest, *SINCE, "--batch-days", 7, "--parallel-workers", 3]
    assert counts(box.json(*flags)) == [60, 0, 0, 0, 0]
    assert counts(box.json(*flags)) == [0, 0, 60, 0, 0]
    [reply] = box.recall("--mode", "keyword", '"parcel number 61"')
    assert (reply["name"], reply["source"]) == ("📧 Order 50 (2 msg)", "mid:61@client.example")
    with server.session() as session:
        session.select("INBOX", readonly=True)
        assert session.search(None, "SEEN")[1] == [b""]


def test_a_connection_dropped_midway_is_taken_up_again(box, server, ingest):
    with dovecot.relay(server.port, chain([12_000, 70_000], repeat(float("inf")))) as (port, cuts):
        assert counts(box.json(*ingest, *SINCE, "--imap-port", port)) == [60, 0, 0, 0, 0]
    assert len(cuts) == 2


def test_the_backlog_never_moves_past_a_failure(box, server, ingest):
    backlog = [*ingest, "--backlog-mode", "--backlog-window-days", 31, "--parallel-workers", 2]
    allowance = [20_000]
    with dovecot.relay(server.port, iter(lambda: allowance[0], None)) as (port, _):
        failed = box.run(*backlog, "--imap-port", port, "--json")
        assert failed.returncode == 1 and json.loads(failed.stdout)["failed"] > 0
        allowance[0] = float("inf")
        box.ok(*backlog, "--imap-port", port)
        assert len(box.episodes()) == 31
        assert "reached the oldest" in box.json(*backlog, "--imap-port", port)["notices"][0]
    assert len(box.episodes()) == 60


def test_a_thread_grows_in_a_folder_with_an_accent(box, server, ingest):
    folder, flags = '"&ANw-bersicht 2"', [*ingest, *SINCE, "--folder", "Übersicht 2"]
    server.deliver(folder, [mail(70, 3)])
    assert counts(box.json(*flags)) == [1, 0, 0, 0, 0]
    server.deliver(folder, [mail(71, 2, answers=70)])
    assert counts(box.json(*flags)) == [0, 1, 0, 0, 0]
    assert "Übersicht 2" in box.run(*ingest, *SINCE, "--folder", "Missing").stderr


def test_starttls_and_xoauth2(box, server, ingest):
    assert box.json(*ingest, *SINCE, "--imap-port", server.starttls_port, "--xoauth2")["added"] == 60


def test_a_command_can_give_the_token(box, server, ingest):
    box.write("token", box.env.pop("IMAP_PASSWORD") + "\n")
    assert "printed no password" in box.run(*ingest, *SINCE, "--password-command", "false").stderr
    assert box.json(*ingest, *SINCE, "--xoauth2", "--password-command", "cat token")["added"] == 60


def test_a_scheduled_run_reads_the_backlog_only_when_nothing_is_new(box, server):
    variables = (
        f"IMAP_HOST=127.0.0.1\nIMAP_PORT={server.port}\nIMAP_USER={dovecot.USER}\nPB_ADDRESSES=@client.example\n"
    )
    box.write(box.store / "env", f"{variables}IMAP_PASSWORD='{dovecot.PASSWORD}'\nIMAP_CA_FILE={server.certificate}\n")
    assert "backlog" not in box.ok("scheduled", "email")
    assert "backlog: 20 added" in box.ok("scheduled", "email")


def test_an_unknown_certificate_is_refused(box, ingest):
    done = box.run("ingest", "email", *SINCE)
    assert done.returncode == 1 and "--ca-file" in done.stderr


def test_a_wrong_password_is_tried_once_and_not_shown(box, server, ingest):
    box.env["IMAP_PASSWORD"] = "battery staple"
    done = box.run(*ingest, *SINCE, "--parallel-workers", 4)
    assert done.returncode == 1 and "refused the login" in done.stderr and "staple" not in done.stderr
