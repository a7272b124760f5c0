"""The second test tier: pbg against real programs. `.ci/run` installs them, and `.ci/peers` runs this."""

import socket

import pytest

from box import Box
from support import PBG, SHARED, processes_of, wait_until


def pytest_sessionstart():
    if any(name != "lo" for _, name in socket.if_nameindex()):
        raise pytest.UsageError("these tests must have no network: run them through .ci/peers")
    if not SHARED.is_dir():
        raise pytest.UsageError(f"the samples and recordings must be in {SHARED}")


@pytest.fixture
def box():
    box = Box(PBG)
    yield box
    wait_until(lambda: not processes_of(box))
    box.scratch.cleanup()
