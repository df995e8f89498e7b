"""Pass each finger's force through the safety stage, and turn it into a pressure."""

import math

from dhve_core.jit import jit
from dhve_core.messages.standard import JointState, set_stamp
from dhve_core.records import Record, Ref, Table
from dhve_core.tick import Tick
from dhve_core.vectors import UNIT_X, ZERO
from dhve_haptic_driver._safety import Bounds, Safety, drop_command, make_safe, take_command
from dhve_haptic_driver._steps import same_text
from dhve_haptic_driver.devices._adapters import Numbers
from dhve_haptic_driver.glove._sensing import Sensing, is_old
from dhve_runtime.stages import PortCounts


class Actuator(Record):
    safety: Safety
    wanted: float
    largest: float
    largest_step: float


class GloveState(Record):
    sensing: Sensing
    commands: Table[JointState]
    command_counts: Ref[PortCounts]
    forces_out: Table[JointState]
    pressures_out: Table[Numbers]
    forces: JointState
    actuators: Table[Actuator]
    bounds: Ref[Bounds]
    enabled: bool
    force_scale: float = 1.0
    piston_area: float = 1.0
    max_command_age: float
    non_finite_seen: int
    refused: int
    ticks: int
    limited_ticks: int
    square_sum: float
    step_square_sum: float


@jit
def _is_usable(state: GloveState, command: JointState, tick: Tick) -> bool:
    names = state.forces.name
    usable = len(command.effort) == len(names) and len(command.name) in (0, len(names))
    for index in range(len(command.name) if usable else 0):
        usable &= same_text(command.name[index], names[index])
    return usable and not is_old(command.header, state.max_command_age, tick)


@jit
def act(state: GloveState, tick: Tick) -> None:
    for command in state.commands:
        if not _is_usable(state, command, tick):
            state.refused += 1
            continue
        efforts = command.effort
        finite = math.isfinite(efforts[0] + efforts[1] + efforts[2])
        for finger, actuator in enumerate(state.actuators):
            # A piston only pushes, and one senseless number discredits the other two.
            force = max(efforts[finger], 0.0) * state.force_scale if finite else math.nan
            take_command(actuator.safety, UNIT_X * force, ZERO, tick.real_time)
    not_finite = state.command_counts.non_finite != state.non_finite_seen
    state.non_finite_seen = state.command_counts.non_finite
    allowed, limited, hardest, steepest = state.enabled and state.sensing.live, False, 0.0, 0.0
    pressures = state.pressures_out.add()
    for finger, actuator in enumerate(state.actuators):
        safety = actuator.safety
        safety.bounds, limited_before = state.bounds, safety.counts.limited
        if not_finite:
            drop_command(safety)
        make_safe(safety, allowed, ZERO, state.sensing.speeds[finger], 0.0, tick)
        force, step = safety.force.given.x, abs(safety.force.wanted.x - actuator.wanted)
        state.forces.effort[finger] = force
        pressures.data.append(force / state.piston_area)
        actuator.wanted = safety.force.wanted.x
        actuator.largest = max(actuator.largest, force)
        actuator.largest_step = max(actuator.largest_step, step)
        limited |= safety.counts.limited != limited_before
        hardest, steepest = max(hardest, force), max(steepest, step)
    set_stamp(state.forces.header, tick.stamp_ns)
    state.forces_out.append(state.forces)
    state.ticks += 1
    state.limited_ticks += limited
    state.square_sum += hardest * hardest
    state.step_square_sum += steepest * steepest
