"""The live status of a run, on standard error."""

import contextlib
import logging
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from rich.console import Console
from rich.live import Live
from rich.logging import RichHandler

from dhve_cli._output import rendered

_OF_A_LOOP = ("rate_hz", "cpu_share", "late_ticks")
_OF_A_USER = ("updates_per_s", "contact_share", "force_rms_n", "position_error_rms_mm")
_REDRAW_S, _LINE_PERIOD_S = 0.5, 2.0


def _chosen(entries: Mapping[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {name: {k: entry[k] for k in keys if k in entry} for name, entry in entries.items()}


def _line(summary: Mapping[str, Any]) -> str:
    rates = [loop["rate_hz"] for loop in summary["loops"].values()]
    users = [
        f"{name} {user.get('force_rms_n', 0):.2f} N"
        + (f", {user['updates_per_s']:.1f} packets/s" if "updates_per_s" in user else "")
        for name, user in summary.get("users", {}).items()
    ]
    return " | ".join([f"{summary['wall_s']:5.1f} s", f"slowest loop {min(rates):.1f} Hz", *users])


@contextlib.contextmanager
def live_status() -> Iterator[Callable[[Mapping[str, Any]], None]]:
    """Yield a function that shows a summary: redrawn on a terminal, a line at a time elsewhere."""
    console = Console(stderr=True)
    # Drawn by hand: a refresh thread would stop the supervisor from forking.
    live = Live(
        console=console,
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    root = logging.getLogger()
    handlers, shown_at = root.handlers, 0.0

    def show(summary: Mapping[str, Any]) -> None:
        nonlocal shown_at
        period_s = _REDRAW_S if console.is_terminal else _LINE_PERIOD_S
        if "loops" not in summary or time.monotonic() - shown_at < period_s:
            return
        shown_at = time.monotonic()
        if not console.is_terminal:
            console.print(_line(summary), soft_wrap=True, markup=False)
            return
        root.handlers = [RichHandler(console=console, show_time=False, show_path=False)]
        brief = {
            "loops": _chosen(summary["loops"], _OF_A_LOOP),
            "users": _chosen(summary.get("users", {}), _OF_A_USER),
            **({"viewer": summary["viewer"]} if "viewer" in summary else {}),
            "running": f"{summary['wall_s']:.0f} s; Ctrl-C stops",
        }
        live.start()
        live.update(rendered(brief), refresh=True)

    try:
        yield show
    finally:
        live.stop()
        root.handlers = handlers
