"""The browser viewer's pause, position and rate for a replay."""

import json
from typing import Any

from dhve_runtime.node import Node
from dhve_viz.sections import Section

PLAYER = "/dhve/player"
_RATES = (0.1, 0.25, 0.5, 1.0, 2.0, 4.0)


class ReplayControls(Section):
    def build(self, node: Node[Any]) -> None:
        self._status: dict[str, Any] = {}
        node.listen(f"{PLAYER}/status", "std_msgs/msg/String", self._hear)

    def _hear(self, message: Any) -> None:
        self._status = json.loads(message.data)

    def open(self, page: Any) -> None:
        self._shown: dict[str, Any] = {}
        self._button = page.gui.add_button("Pause")
        self._position = page.gui.add_slider("Time, s", 0.0, 1.0, 0.01, 0.0)
        self._rate = page.gui.add_dropdown("Rate", [f"{rate:g}" for rate in _RATES], "1")
        self._button.on_click(page.later(self._toggle))
        self._position.on_update(page.later(self._seek))
        self._rate.on_update(page.later(self._change_rate))

    def _toggle(self, _event: Any) -> None:
        again = {"seek_s": 0.0, "paused": False} if self._status.get("finished") else {}
        self.node.place.side.tune(PLAYER, again or {"paused": not self._status.get("paused")})

    def _seek(self, event: Any) -> None:
        if event.client:  # Else it is `step` that moved the slider.
            self.node.place.side.tune(PLAYER, {"seek_s": float(self._position.value)})

    def _change_rate(self, event: Any) -> None:
        if event.client:
            self.node.place.side.tune(PLAYER, {"rate": float(self._rate.value)})

    def step(self) -> None:
        status, shown = self._status, self._shown
        if status is shown or not status:
            return
        self._shown = status
        resting = "Play" if status["paused"] else "Pause"
        self._button.label = "Play again" if status["finished"] else resting
        self._position.max = max(round(status["length_s"], 2), 0.01)
        if status["position_s"] != shown.get("position_s"):
            self._position.value = round(status["position_s"], 2)
        if status["rate"] != shown.get("rate"):
            self._rate.options = [f"{rate:g}" for rate in sorted({*_RATES, status["rate"]})]
            self._rate.value = f"{status['rate']:g}"
