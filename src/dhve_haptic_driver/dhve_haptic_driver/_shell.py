"""The parameters of the safety stage that the driver and the glove share."""

from dhve_runtime.parameters import Parameters, parameter


class EngagingParameters(Parameters):
    """When a command may start a force."""

    engage_force: float = parameter(
        0.5, "Force starts only from a command this small, N", ge=0.0, le=2.0, tunable=True
    )
    ramp_time: float = parameter(
        0.25, "Seconds from engaging to the full force", ge=0.05, le=10.0, tunable=True
    )
    max_command_age: float = parameter(
        0.05, "Refuse commands stamped longer ago, s; 0 for any age", ge=0.0, le=10.0, tunable=True
    )
