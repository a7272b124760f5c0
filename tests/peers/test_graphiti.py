"""Delivery, pulling and search against the real graphiti-core on FalkorDB. Its model is scripted."""

import socket

import pytest

import graphiti
from box import Box
from support import PBG, wait_until


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with graphiti.running(tmp_path_factory.mktemp("graphiti")) as server:
        yield server


def joining(server, project):
    box = Box(PBG, project)
    box.env["GRAPHITI_URL"] = server.url
    return box


def deliver(box, server, *flags):
    box.run("sync", *flags)
    server.settle()
    return box.json("sync")["undelivered"]


def test_two_homes_share_a_decision(server):
    ana, bo = joining(server, "shop"), joining(server, "shop")
    decision = ana.json("remember", "Always call Avalara, of all vendors, for each invoice line in Checkout.")["id"]
    assert ana.json("status")["undelivered"] == 1 and deliver(ana, server) == 0

    [found] = bo.recall("Avalara invoice")
    assert (found["kind"], found["labels"]) == ("fact", ["shared"])
    assert bo.hook("session-start", source="startup") == ""
    bo.ok("sync")
    assert [one["kind"] for one in bo.recall("Avalara invoice")] == ["passage"]
    del bo.env["GRAPHITI_URL"]
    assert "(shared, " in bo.hook("user-prompt", prompt="does checkout call Avalara for each invoice line?")

    corrected = ana.json("update", decision, "Checkout calls Vertex for every invoice line.", "--name", "Now")["id"]
    assert deliver(ana, server) == 0 and server.names("shop") == ["Now"]
    assert "Removed from" in ana.json("forget", corrected, "--yes")["notices"][0] and server.names("shop") == []


def test_a_group_that_cannot_be_listed_is_unconfirmed_and_not_resent(server):
    box, other = joining(server, "hidden"), joining(server, "later")
    box.ok("remember", "Orders go to Navision.")
    with server.hold:
        box.ok("sync")
    server.settle()
    other.ok("remember", "Images come from Cloudinary.")
    assert deliver(other, server) == 0
    for _ in range(2):
        assert box.json("sync")["unconfirmed"] == 1
    assert len(server.names("hidden")) == 1
    assert deliver(box, server, "--resend") == 0 and len(server.names("hidden")) == 1


def test_two_hundred_episodes_arrive_once_through_kills_and_refusals(server):
    box, names = joining(server, "bulk"), [f"Order {number:03}" for number in range(200)]
    box.load({"name": name, "episode_body": f"Depot{name[-3:]} ships on time."} for name in names)
    server.refuses_every = 5
    for _ in range(2):
        seen = server.episodes_seen
        with box.start("sync", "--resend") as sending:
            wait_until(lambda seen=seen: server.episodes_seen > seen + 20)
            server.kill()
            sending.wait()
        server.start()
    assert 0 < len(server.names("bulk")) < 200
    for _ in range(15):
        if deliver(box, server, "--resend") == 0:
            break
    server.refuses_every = None
    assert server.names("bulk") == names and server.refused >= 40
    assert (box.json("status")["undelivered"], len(box.episodes())) == (0, 200)


def test_a_hanging_server_is_asked_once_and_local_recall_still_answers(box):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        box.env["GRAPHITI_URL"] = f"http://127.0.0.1:{silent.getsockname()[1]}/mcp"
        box.ok("remember", "--category", "preference", "Checkout calls Avalara for every invoice line.")
        for _ in range(3):
            assert "Avalara" in box.hook("session-start", source="startup")
            assert "Avalara" in box.hook("user-prompt", prompt="does checkout call Avalara for each invoice line?")
        silent.setblocking(False)
        silent.accept()[0].close()
        with pytest.raises(BlockingIOError):
            silent.accept()
