"""Sizes that both ends of the link agree on."""

from dhve_core.messages.world import BODIES_PER_BATCH

MOST_BODIES = 1024
MOST_BATCHES = MOST_BODIES // BODIES_PER_BATCH + 1
