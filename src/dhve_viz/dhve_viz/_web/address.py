"""Where a page is served."""

import errno
import socket

from dhve_core.errors import InputError

USUAL_PORT = 8080
LOOPBACK = "127.0.0.1"


def check_address(host: str, port: int, host_option: str, port_option: str) -> None:
    """Refuse what cannot be listened on. Left to itself, viser would take another port or hang."""
    try:
        family, kind, _, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        with socket.socket(family, kind) as trial:
            trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            trial.bind(address)
    except (OSError, UnicodeError) as error:
        reason = getattr(error, "strerror", None) or "not a name"
        if getattr(error, "errno", None) in (errno.EADDRINUSE, errno.EACCES):
            raise InputError(
                f"cannot serve on port {port}: {reason}; give another as {port_option}, or none"
            ) from None
        raise InputError(
            f"cannot serve on '{host}': {reason}; give an address of this machine as {host_option}"
        ) from None


def url_of(host: str, port: int) -> str:
    shown = socket.gethostname() if host in ("0.0.0.0", "::") else host
    return f"http://[{shown}]:{port}" if ":" in shown else f"http://{shown}:{port}"
