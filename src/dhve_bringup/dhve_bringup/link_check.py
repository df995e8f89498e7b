"""Check the way to another host and back, for `dhve doctor HOST`."""

import contextlib
import secrets
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from dhve_core.errors import InputError, RunError
from dhve_netem.probe import probe_path
from dhve_netem.reflector import Reflector
from dhve_runtime.hosts import LINK_PORT, Link, address_facing, ipv4_address

_PORTS_TRIED = 9
_PROBE_S = 2.0
_POLL_S = 0.2
# The other side's doctor may have started later, and still need this one.
_LINGER_S = 2.5
_MUCH_LOSS, _LONG_ROUND_TRIP_MS = 0.05, 200.0


@dataclass
class LinkCheck:
    """What was found. The link works if there are no `problems`."""

    host: str
    local_address: str
    local_port: int = 0
    linked_with: list[str] = field(default_factory=list)
    """The far processes with which DDS worked both ways."""
    probes_heard: int = 0
    path: dict[str, Any] = field(default_factory=dict)
    """The figures of `dhve probe`, if a doctor or a reflector answered."""
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@contextlib.contextmanager
def _reflecting(address: str, host: str) -> Iterator[Reflector | None]:
    try:
        reflector = None if address == host else Reflector(address, allow=[host])
    except InputError:  # `dhve reflect` runs here already
        reflector = None
    if reflector is None:
        yield None
        return
    with reflector:
        thread = threading.Thread(target=reflector.serve)
        thread.start()
        try:
            yield reflector
        finally:
            reflector.stopping.set()
            thread.join()


def _free_link(address: str, port: int, user: int | None) -> Link:
    """Take the given user's port, or else the first that is free."""
    far = [f"{address}:{port + n}" for n in sorted({*range(_PORTS_TRIED), user or 0})]
    for own in range(_PORTS_TRIED) if user is None else ():
        with contextlib.suppress(InputError):
            (link := Link([], port + own, far)).local_addresses()
            return link
    return Link([], port + (user or 0), far)


def _judge(check: LinkCheck, port: int) -> None:
    host, ports = check.host, f"UDP ports {port} to {port + _PORTS_TRIED - 1}"
    if check.linked_with and not check.path:
        check.notes.append(
            f"for delay, loss and clocks, run 'dhve reflect' on {host} and ask again"
        )
    elif check.path and not check.linked_with:
        check.problems.append(
            f"probes pass both ways but DDS does not; start 'dhve doctor {check.local_address}' or "
            f"the server on {host}, and open {ports} on both hosts. Behind NAT, use a VPN"
        )
    elif check.probes_heard and not check.path:
        check.problems.append(
            f"packets from {host} arrive here, but none from here arrive there; "
            f"open {ports} and 7399 in its firewall"
        )
    elif not check.linked_with:
        check.problems.append(
            f"nothing from {host} arrives here; run 'dhve doctor {check.local_address}' or the "
            f"server there now, and open {ports} and 7399 on both hosts"
        )
    if trip := check.path.get("round_trip"):
        if max(check.path["up"]["loss"], check.path["down"]["loss"]) > _MUCH_LOSS:
            check.notes.append("more than 5% of packets are lost; use a cable rather than Wi-Fi")
        if trip["mean_ms"] > _LONG_ROUND_TRIP_MS:
            check.notes.append("the round trip is long; 'coupling' copes with that best")


def check_link(
    host: str, wait_s: float = 20.0, port: int = LINK_PORT, user: int | None = None
) -> LinkCheck:
    """Wait for a doctor, a server or a peer on `host`, from the port of a user (0: the server)."""
    from dhve_runtime.live import LinkNode

    address = ipv4_address(host)
    check = LinkCheck(host, address_facing(address))
    link = _free_link(address, port, user)
    check.local_port = link.port
    node = LinkNode(link, f"doctor_{secrets.token_hex(2)}")
    with contextlib.closing(node), _reflecting(check.local_address, address) as reflector:
        give_up = time.monotonic() + wait_s
        while True:
            # Noted before the probe too: the other side may be done by the time that it ends.
            check.linked_with = node.others() or check.linked_with
            last_try = bool(check.linked_with) or time.monotonic() > give_up
            if check.path:
                time.sleep(_POLL_S)
            else:
                with contextlib.suppress(RunError):
                    check.path = probe_path(address, _PROBE_S, patience_s=1.0).figures
            if last_try:
                break
        if reflector and reflector.echoed:
            time.sleep(_LINGER_S if check.linked_with else 0)
            check.probes_heard = reflector.echoed
    _judge(check, port)
    return check
