"""Widgets that change nodes' parameters while they run."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from dhve_viz._page import Page
from dhve_viz.panel import Control


class Controls:
    """A slider's many events become one change for each `flush`."""

    def __init__(self, page: Page, controls: Sequence[Control]) -> None:
        self._wanted: dict[Control, Any] = {}
        for control in controls:
            widget = _widget(page.gui, control)
            widget.on_update(page.later(partial(self._note, control)))

    def _note(self, control: Control, event: Any) -> None:
        value = event.target.value
        if isinstance(control.value, float):
            if not math.isfinite(value):
                return
            value = float(value) * control.unit
        self._wanted[control] = value

    def flush(self, tune: Callable[[str, dict[str, Any]], None]) -> None:
        wanted, self._wanted = self._wanted, {}
        for control, value in wanted.items():
            for node in control.nodes:
                tune(node, {control.parameter: value})


def _widget(gui: Any, control: Control) -> Any:
    label, value, hint = control.label, control.value, control.hint
    if isinstance(value, bool):
        return gui.add_checkbox(label, value, hint=hint)
    if isinstance(value, str):
        options = list(dict.fromkeys([*control.options, value]))
        return gui.add_dropdown(label, options, initial_value=value, hint=hint)
    shown = max(value / control.unit, 0.0)
    return gui.add_slider(label, 0.0, max(control.most, shown), control.step, shown, hint=hint)
