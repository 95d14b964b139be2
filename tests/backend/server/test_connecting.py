"""A client that arrives while the backend is held up, as by another client's export on a busy machine."""

import os
import signal
import time
from types import SimpleNamespace

import pytest

from cuspid_shared.errors import BackendUnavailable
from cuspid_shared.wire import client as wire

pytestmark = pytest.mark.skipif(os.name == "nt", reason="Windows cannot pause a process by a signal")


def test_a_handshake_gets_the_whole_patience_and_no_more(own_backend, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: clock.now, monotonic_ns=time.monotonic_ns, sleep=time.sleep, now=0)
    monkeypatch.setattr(wire, "time", clock)
    own_backend.process.send_signal(signal.SIGSTOP)
    os.waitpid(own_backend.process.pid, os.WUNTRACED)
    with own_backend.client(patience_s=90) as patient, own_backend.client(patience_s=30) as hasty:
        waiting, giving_up = patient.request("probe.echo", value=1), hasty.request("probe.echo", value=2)
        for clock.now in range(31):
            assert next(waiting) is next(giving_up) is None
        clock.now = 31
        with pytest.raises(BackendUnavailable, match="has not answered for 30 s"):
            next(giving_up)
        for clock.now in range(31, 90):
            assert next(waiting) is None
        own_backend.process.send_signal(signal.SIGCONT)
        assert wire.finish(waiting) == 1
