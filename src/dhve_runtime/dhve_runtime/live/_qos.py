"""The quality-of-service profiles of every topic."""

from rclpy.qos import DurabilityPolicy, HistoryPolicy, QoSProfile, ReliabilityPolicy

RELIABLE = QoSProfile(depth=32)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
DOCUMENT_READER = QoSProfile(
    history=HistoryPolicy.KEEP_ALL, durability=DurabilityPolicy.TRANSIENT_LOCAL
)


def stream_qos(depth: int = 1, *, reliable: bool = False) -> QoSProfile:
    """Best effort and keep-last: a late sample is worthless, and no reader holds a writer up."""
    policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
    return QoSProfile(depth=depth, reliability=policy)


def document_qos(chunks: int) -> QoSProfile:
    """Keep exactly one version of a document for late joiners."""
    return QoSProfile(depth=chunks, durability=DurabilityPolicy.TRANSIENT_LOCAL)
