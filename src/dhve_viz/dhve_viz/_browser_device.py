"""The device `browser`: the viewer's handle, which publishes a pointer's topics."""

from dhve_haptic_driver.devices.topics import Pointer

POSE_TOPIC, BUTTONS_TOPIC = "device/measured_cp", "device/buttons"


class Browser(Pointer):
    """It feels nothing, and rests at its seat until a tab takes it."""

    expected = False
