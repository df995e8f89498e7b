"""`guided`: the simulated hand, which a person can lead with poses on `guide`."""

from dhve_core.messages.standard import PoseStamped
from dhve_core.paths import PathSpec
from dhve_core.vectors import norm
from dhve_haptic_driver.channels import Read
from dhve_haptic_driver.device import Setup
from dhve_haptic_driver.devices._guide import Guide, read_guided
from dhve_haptic_driver.devices.sim import SimulatedHand

GUIDE_TOPIC = "guide"
"""World positions: of the body that the hand carries, or else of the hand."""
_LEASH_PER_REACH = 0.22


class GuidedHand(SimulatedHand):
    """Left alone it is `sim`. Half a second after the last pose it goes back to its task."""

    def build(self, setup: Setup) -> None:
        super().build(setup)
        guide = Guide(
            hand=self.state,
            read=self.read,
            arriving=setup.subscribe(GUIDE_TOPIC, PoseStamped),
            own=self.state.path,
            lent=PathSpec.still(setup.mount).build(),
            leash=_LEASH_PER_REACH * norm(self.state.eye.clear),
        )
        self.read = Read(read_guided, guide)
