"""The parameters of the thermal channel, which both renderers have."""

from dhve_render._heat import SKIN_EFFUSIVITY, SKIN_TEMPERATURE_C
from dhve_runtime.parameters import Parameters, parameter


class SkinParameters(Parameters):
    skin_temperature_c: float = parameter(
        SKIN_TEMPERATURE_C, "For the heat topic", ge=0.0, le=45.0, tunable=True
    )
    skin_effusivity: float = parameter(
        SKIN_EFFUSIVITY, "For the heat topic, W √s/(m² K)", gt=0.0, le=1e5, tunable=True
    )
