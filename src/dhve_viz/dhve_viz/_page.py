"""A viser server that stays on this machine, and hands its events to one thread."""

import html
import ipaddress
import logging
from collections import deque
from collections.abc import Callable, Coroutine
from typing import Any
from urllib.parse import urlsplit

import rich
import viser

from dhve_viz._web.address import USUAL_PORT, url_of

_BRAND = (37, 99, 205)
_MOST_EVENTS = 4096
_POLICY_VIOLATION = 1008


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class _Server(viser.ViserServer):
    def request_share_url(self, verbose: bool = True) -> None:
        """Never open viser's public tunnel, whatever a client asks."""


class Page:
    """What a `Section` is given: viser's `server`, `gui` and `scene`."""

    def __init__(
        self, host: str, port: int, title: str, *, shadows: bool = True, compact: bool = False
    ) -> None:
        """The panel is beside the scene, or if it is `compact`, in a corner over it."""
        self.shadows = shadows
        # viser prints its banner on standard output, which is for the figures.
        rich.reconfigure(quiet=True)
        logging.getLogger("websockets").setLevel(logging.CRITICAL)
        self.server = _Server(host, port or USUAL_PORT, title, verbose=False)
        self.url = url_of(host, self.server.get_port())
        self.gui, self.scene = self.server.gui, self.server.scene
        self._local = _is_loopback(host)
        self._events: deque[tuple[Callable[[Any], None], Any]] = deque(maxlen=_MOST_EVENTS)
        self.server._websock_server.on_client_connect(self._admit)
        self.gui.configure_theme(
            control_width="small" if compact else "large",
            show_logo=False,
            show_share_button=False,
            brand_color=_BRAND,
        )
        if not compact:
            self.gui.main_panel.dock_right()

    async def _admit(self, client: Any) -> None:
        """A browser lets any site open a socket to this machine; only our own page may stay."""
        connection = self.server._websock_server._live_connections[client.client_id]
        headers: Any = connection.request.headers if connection.request else {}
        host, origin = headers.get("Host", ""), headers.get("Origin")
        renamed = self._local and not _is_loopback(urlsplit(f"//{host}").hostname or "")
        if renamed or (origin and urlsplit(origin).netloc != host):
            await connection.close(_POLICY_VIOLATION, "open the viewer's own address")

    def later(self, handler: Callable[[Any], None]) -> Callable[[Any], Coroutine[Any, Any, None]]:
        """Wrap a handler for viser, so that `attend` runs it. Events keep their order."""

        async def enqueue(event: Any) -> None:
            self._events.append((handler, event))

        return enqueue

    def attend(self) -> None:
        """Run the handlers of the events that have come."""
        while self._events:
            handler, event = self._events.popleft()
            handler(event)

    @property
    def watched(self) -> bool:
        """Whether any tab is open."""
        return bool(self.server.get_clients())

    def close(self) -> None:
        """Stop serving."""
        # viser would wait for a stalled tab to say goodbye, longer than a run waits for us.
        for connection in list(self.server._websock_server._live_connections.values()):
            self.server.get_event_loop().call_soon_threadsafe(connection.transport.abort)
        self.server.stop()


def paragraph(text: str, style: str = "") -> str:
    """Return HTML that shows any text as it is."""
    base = "padding:0.15em 0.75em;font-size:0.8em;line-height:1.4;overflow-wrap:anywhere"
    return f'<div style="{base};{style}">{html.escape(text)}</div>'


HEADING = "font-size:1em;font-weight:600"
QUIET = "opacity:0.7"
ALARM = "color:#b3261e;font-weight:500"
