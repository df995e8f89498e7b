"""The `peer_watch` node, for a peer whose partners are on other hosts."""

import math
from typing import Any

from dhve_core.messages.presence import Cursors
from dhve_core.records import Table
from dhve_coupling._watch_step import Told, Watch, Watched, watch_peers
from dhve_coupling.messages import MOST_PEERS, PeerState, peer_topic
from dhve_runtime.node import Node
from dhve_runtime.parameters import Parameters, parameter
from dhve_runtime.stages import Phase

_DEPTH = 32
# Two seconds of messages with four bodies each.
_HISTORY = 8192


class WatchParameters(Parameters):
    user: int = parameter(1, "This peer's user number", ge=1, le=MOST_PEERS)
    users: int = parameter(2, "How many peers there are", ge=2, le=MOST_PEERS)


class PeerWatch(Node[WatchParameters]):
    """Compares each partner's bodies with this peer's own at the same instant, on any clocks."""

    def build(self) -> None:
        given, stage = self.parameters, self.stage(Phase.OBSERVE)
        partners = [
            Watched(user=user, arriving=stage.subscribe(peer_topic(user), PeerState, _DEPTH))
            for user in range(1, given.users + 1)
            if user != given.user
        ]
        self.state = Watch(
            user=given.user,
            own=stage.subscribe(peer_topic(given.user), PeerState),
            history=Table.filled(Told, _HISTORY),
            partners=Table.of(Watched, partners),
            cursors=stage.publish("link/presence", Cursors),
            writer=self.stream_writer(given.user),
        )
        stage.run(watch_peers, self.state)

    def summary(self) -> dict[str, Any]:
        watch = self.state
        if not watch.samples:
            return {}
        return {
            "coherency_rms_mm": 1e3 * math.sqrt(watch.square_sum / watch.samples),
            "coherency_peak_mm": 1e3 * math.sqrt(watch.square_peak),
        }
