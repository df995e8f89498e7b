"""Keep two nodes of one name apart: they would mix their poses and forces on the same topics."""

import errno
import hashlib
import socket

from dhve_core.errors import InputError


def sole_node(name: str, domain: int) -> socket.socket:
    """Claim a node's name on this machine until the result is closed or the process ends."""
    # An abstract socket is bound to the network namespace, as loopback DDS is, and leaves no file.
    claim = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    try:
        claim.bind(f"\0dhve/{domain}/{hashlib.sha256(name.encode()).hexdigest()}")
    except OSError as error:
        claim.close()
        if error.errno != errno.EADDRINUSE:
            raise
        raise InputError(
            f"{name} already runs in ROS domain {domain}; stop it, "
            f"or start this with another domain, as in ROS_DOMAIN_ID={(domain + 1) % 100}"
        ) from None
    return claim
