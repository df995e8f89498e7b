"""What runs on OpenHaptics' scheduler thread: frame every device around one tick.

The tick usually runs inside that frame. When it runs on another thread instead, the two sides meet
at a lock that neither waits for.
"""

import math

from dhve_core.jit import jit
from dhve_core.memory import address_of, call_c, exchange, items_address
from dhve_core.records import Int32, Record, Ref, Table, is_set, local
from dhve_core.rotations import Pose, Quat, normalised
from dhve_core.tick import Tick
from dhve_core.vectors import ZERO, Vec3
from dhve_haptic_driver.channels import FAULT, READY, UNCALIBRATED, Command, Reading
from dhve_runtime.node import Beat

# From hdDefines.h. pyOpenHaptics has them too, but cannot be imported without the library.
_BUTTONS, _VELOCITY, _TRANSFORM, _ANGULAR_VELOCITY = 0x2000, 0x2051, 0x2052, 0x2053
_JOINT_ANGLES, _GIMBAL_ANGLES, _FORCE, _FORCE_OUTPUT = 0x2100, 0x2150, 0x2700, 0x4000
CALIBRATION_OK, _NEEDS_UPDATE = 0x5000, 0x5001
ENCODER_RESET, AUTO, INKWELL = 1, 2, 4
_CONTINUE, _INVALID_OPERATION = 1, 0x0102

MM = 1e-3
_MOST_ERRORS = 16
# Frames without a new force before it is zeroed, and seconds without a frame before a fault.
_STALE_FRAMES, _STALE_S = 10, 0.05


class Calls(Record):
    """The addresses of libHD's functions."""

    hdBeginFrame: int
    hdEndFrame: int
    hdMakeCurrentDevice: int
    hdGetDoublev: int
    hdGetIntegerv: int
    hdSetDoublev: int
    hdEnable: int
    hdGetError: int
    hdCheckCalibration: int
    hdUpdateCalibration: int


class _Integer(Record):
    value: Int32


class _Vector(Record):
    value: Vec3


class Channel(Record):
    """One device, shared by the scheduler's thread and the tick."""

    busy: int
    """The lock. It comes first, so its address is the record's."""
    handle: int
    calibration_style: int
    calibration: int
    reset_encoders: bool
    power_motors: bool
    error: int
    """The first error since Python last cleared it."""
    frames: int
    matrix: Table[float]
    pose: Pose
    linear_velocity: Vec3
    angular_velocity: Vec3
    arm: Vec3
    gimbal: Vec3
    buttons: int
    force: Vec3
    writes: int
    sent: Vec3
    sent_writes: int
    stale_frames: int
    seen_frames: int
    seen_at: float = -math.inf


class Servo(Record):
    calls: Ref[Calls]
    channels: Table[Channel]
    beat: Beat
    driving: bool
    resting: bool
    """Zero every force: the scheduler is about to stop."""


@jit
def _from_openhaptics(v: Vec3) -> Vec3:
    """OpenHaptics has x right, y up and z towards the user."""
    return Vec3(-v.z, -v.x, v.y)


@jit
def _get_vector(calls: Calls, name: int) -> Vec3:
    vector = local(_Vector)
    call_c(calls.hdGetDoublev, name, address_of(vector))
    return vector.value


@jit
def _pose_of(m: Table[float]) -> Pose:
    """Convert a column-major transform, taking the quaternion from its largest component."""
    xx, yy, zz = m[0], m[5], m[10]
    wx, wy, wz = m[6] - m[9], m[8] - m[2], m[1] - m[4]
    xy, xz, yz = m[1] + m[4], m[8] + m[2], m[6] + m[9]
    if xx + yy + zz > 0:
        axis, w = Vec3(wx, wy, wz), 1 + xx + yy + zz
    elif xx >= yy and xx >= zz:
        axis, w = Vec3(1 + xx - yy - zz, xy, xz), wx
    elif yy >= zz:
        axis, w = Vec3(xy, 1 - xx + yy - zz, yz), wy
    else:
        axis, w = Vec3(xz, yz, 1 - xx - yy + zz), wz
    axis = _from_openhaptics(axis)
    position = _from_openhaptics(Vec3(m[12], m[13], m[14])) * MM
    return Pose(position, normalised(Quat(axis.x, axis.y, axis.z, w)))


@jit
def _drain_errors(calls: Calls, channel: Channel, harmless: int) -> None:
    for _ in range(_MOST_ERRORS):
        # HDErrorInfo comes back in registers, with the code in the low half of the first.
        code = call_c(calls.hdGetError)
        if code == 0:
            return
        if code != harmless:
            channel.error = channel.error or code


@jit
def _begin(calls: Calls, channel: Channel) -> None:
    call_c(calls.hdBeginFrame, channel.handle)
    calibration = call_c(calls.hdCheckCalibration)
    by_hand = channel.calibration_style == ENCODER_RESET
    if channel.reset_encoders if by_hand else calibration == _NEEDS_UPDATE:
        _drain_errors(calls, channel, 0)
        call_c(calls.hdUpdateCalibration, channel.calibration_style)
        # A Touch X has been seen to report this after an update that worked.
        _drain_errors(calls, channel, _INVALID_OPERATION)
        # The position jumps, so this frame counts as uncalibrated.
        channel.reset_encoders, calibration = False, _NEEDS_UPDATE
    if channel.power_motors:
        channel.power_motors = False
        call_c(calls.hdEnable, _FORCE_OUTPUT)
    if not exchange(address_of(channel), 1):
        buttons = local(_Integer)
        call_c(calls.hdGetIntegerv, _BUTTONS, address_of(buttons))
        call_c(calls.hdGetDoublev, _TRANSFORM, items_address(channel.matrix))
        channel.pose, channel.buttons = _pose_of(channel.matrix), buttons.value
        channel.linear_velocity = _from_openhaptics(_get_vector(calls, _VELOCITY)) * MM
        channel.angular_velocity = _from_openhaptics(_get_vector(calls, _ANGULAR_VELOCITY))
        channel.arm = _get_vector(calls, _JOINT_ANGLES)
        channel.gimbal = _get_vector(calls, _GIMBAL_ANGLES)
        channel.calibration = calibration
        channel.frames += 1
        exchange(address_of(channel), 0)
    _drain_errors(calls, channel, 0)


@jit
def _end(calls: Calls, channel: Channel, resting: bool) -> None:
    channel.stale_frames += 1
    if not exchange(address_of(channel), 1):
        if channel.writes != channel.sent_writes:
            channel.sent, channel.sent_writes, channel.stale_frames = (
                channel.force,
                channel.writes,
                0,
            )
        exchange(address_of(channel), 0)
    unfit = channel.error != 0 or channel.calibration != CALIBRATION_OK
    if resting or unfit or channel.stale_frames > _STALE_FRAMES:
        channel.sent = ZERO
    force = local(_Vector)
    force.value = Vec3(-channel.sent.y, channel.sent.z, -channel.sent.x)
    call_c(calls.hdMakeCurrentDevice, channel.handle)
    call_c(calls.hdSetDoublev, _FORCE, address_of(force))
    call_c(calls.hdEndFrame, channel.handle)
    _drain_errors(calls, channel, 0)


@jit
def serve_frame(servo: Servo) -> int:
    channels = servo.channels
    for channel in channels:
        _begin(servo.calls, channel)
    if servo.driving and is_set(servo.beat):
        servo.beat()
    for channel in channels:
        _end(servo.calls, channel, servo.resting)
    return _CONTINUE


@jit
def read_channel(channel: Channel, tick: Tick, reading: Reading) -> None:
    if not exchange(address_of(channel), 1):
        if channel.frames != channel.seen_frames:
            channel.seen_frames, channel.seen_at = channel.frames, tick.time
        reading.pose = channel.pose
        reading.linear_velocity = channel.linear_velocity
        reading.angular_velocity = channel.angular_velocity
        for index in range(len(reading.buttons)):
            reading.buttons[index] = channel.buttons >> index & 1
        # The library measures the forearm against the vertical, and a URDF against the upper arm.
        arm = Vec3(channel.arm.x, channel.arm.y, channel.arm.z - channel.arm.y)
        for axis in range(3):
            reading.joints[axis], reading.joints[3 + axis] = arm[axis], channel.gimbal[axis]
        reading.status = READY if channel.calibration == CALIBRATION_OK else UNCALIBRATED
        exchange(address_of(channel), 0)
    if channel.error or tick.time - channel.seen_at > _STALE_S:
        reading.status = FAULT


@jit
def write_channel(channel: Channel, _tick: Tick, command: Command) -> None:
    if not exchange(address_of(channel), 1):
        channel.force = command.force
        channel.writes += 1
        exchange(address_of(channel), 0)
