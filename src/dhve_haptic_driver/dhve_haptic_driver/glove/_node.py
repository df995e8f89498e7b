"""The `glove` node: a hand's joints out, and three fingers' forces in, behind the safety stage."""

import functools
import json
import math
from typing import Any

from dhve_core.errors import InputError, unknown_name
from dhve_core.messages.standard import JointState
from dhve_core.records import Table
from dhve_haptic_driver import _ros
from dhve_haptic_driver._safety import Bounds, Safety
from dhve_haptic_driver.devices._adapters import NUMBERS, Numbers
from dhve_haptic_driver.glove._acting import Actuator, GloveState, act
from dhve_haptic_driver.glove._parameters import GloveParameters
from dhve_haptic_driver.glove._wearing import Wearing
from dhve_haptic_driver.glove.hand import FINGERS
from dhve_runtime.node import Node
from dhve_runtime.stages import Phase

COMMANDS = ("enable", "disable", "emergency_stop", "reset", "calibrate", "cancel_calibration")
"""Each is a `state_command` and a `std_srvs/Trigger` service."""
_BUDGET_TIME_S = 30.0
_SUPERVISION_S = 0.1
_PATIENCE_TICKS = 1000
_UNSAVED_POLLS = 30
_LEAST_SCALE = 1e-6


class Glove(Node[GloveParameters]):
    """See docs/grasp.md."""

    def build(self) -> None:
        """Declare the topics and services."""
        self._wearing = Wearing(self)
        stage = self.stage(Phase.ACT)
        commands = stage.subscribe("glove/servo_jf", JointState, 4, exclusive=True)
        self.state = GloveState(
            sensing=self._wearing.state,
            commands=commands,
            command_counts=stage.counts(commands),
            forces_out=stage.publish("glove/measured_jf", JointState),
            pressures_out=stage.command(
                "glove/pressure", Numbers, NUMBERS, Numbers(data=[0.0] * 3)
            ),
            forces=JointState(name=FINGERS, effort=[0.0] * len(FINGERS)),
            actuators=Table.of(Actuator, (Actuator(safety=Safety()) for _ in FINGERS)),
            enabled=self.parameters.start_enabled,
            piston_area=math.pi * (self.parameters.bore_mm / 2000) ** 2,
        )
        self._stopped, self._announced = False, ""
        self._unsaved_polls = 0
        self._refused_before, self._refusing = 0, False
        self.tune()
        stage.run(act, self.state)
        self._announce = self.announcer("operating_state", _ros.STRING, latched=True)
        self.listen("state_command", _ros.STRING, self._hear_command)
        for command in COMMANDS:
            self.serve(command, "std_srvs/srv/Trigger", functools.partial(self._answer, command))
        self.want("/dhve/database", self._take_database)
        self.every(_SUPERVISION_S, self._supervise)

    def tune(self) -> None:
        """Carry the limits and the scale into the state, and tell the renderer."""
        given = self.parameters
        self.state.bounds = Bounds(
            max_force=given.max_force,
            continuous_force=min(given.continuous_force, given.max_force),
            budget_time=_BUDGET_TIME_S,
            max_force_rate=given.max_force_rate,
            max_speed=given.max_speed,
            engage_force=given.engage_force,
            ramp_time=given.ramp_time,
        )
        self.state.max_command_age = given.max_command_age
        self.state.force_scale = given.force_scale * self._wearing.wearer.force_scale
        scale = max(self.state.force_scale, _LEAST_SCALE)
        info = {
            "version": 1,
            "name": self._wearing.glove,
            "simulated": given.device != "topics",
            "max_force_n": given.max_force / scale,
            "max_stiffness_n_per_m": given.max_stiffness / scale,
        }
        self.offer("device_info", json.dumps(info).encode())

    def _take_database(self, document: bytes) -> None:
        self._wearing.take_database(document)
        self.tune()

    @property
    def operating_state(self) -> str:
        """ENABLED, or the gravest reason why no force flows."""
        sensing = self.state.sensing
        if self._stopped:
            return "EMERGENCY_STOP"
        if self._wearing.session.active:
            return "CALIBRATING"
        if not len(sensing.sensors):
            return "UNCALIBRATED"
        if not sensing.live:
            return "FAULT"
        return "ENABLED" if self.state.enabled else "DISABLED"

    def obey(self, command: str) -> str:
        """Carry out one of `COMMANDS` and return what to tell the user, or raise `InputError`."""
        if command not in COMMANDS:
            raise InputError(unknown_name("state command", command, COMMANDS))
        if command == "enable" and self._stopped:
            raise InputError("the emergency stop is on; send reset, then enable")
        if command in ("enable", "disable", "emergency_stop"):
            self.state.enabled = command == "enable"
        if command in ("emergency_stop", "reset"):
            self._stopped = command == "emergency_stop"
        if command == "cancel_calibration":
            self._wearing.cancel()
        return self._wearing.calibrate() if command == "calibrate" else self.operating_state

    def _answer(self, command: str, _request: Any) -> dict[str, Any]:
        try:
            return {"success": True, "message": self.obey(command)}
        except InputError as error:
            return {"success": False, "message": str(error)}
        finally:
            self._announce_state()

    def _hear_command(self, message: Any) -> None:
        answer = self._answer(message.data.strip().lower(), None)
        (self.log.info if answer["success"] else self.log.warning)("%s", answer["message"])

    def _announce_state(self) -> None:
        if (now := self.operating_state) != self._announced:
            self._announced = now
            self._announce(_ros.string(now))

    def _supervise(self) -> None:
        if self._wearing.session.active:
            self._wearing.session.listen()
        self._unsaved_polls = self._unsaved_polls + 1 if self._wearing.unsaved else 0
        refused = self.state.refused + self.state.command_counts.other_writer
        self._refusing, self._refused_before = refused > self._refused_before, refused
        self._announce_state()

    def summary(self) -> dict[str, Any]:
        """Return the figures of the hardest-pressed finger of each tick, and each one's peak."""
        state, ticks = self.state, max(self.state.ticks, 1)
        peaks = {name: one.largest for name, one in zip(FINGERS, state.actuators, strict=True)}
        user = {
            "force_rms_n": math.sqrt(state.square_sum / ticks),
            "force_max_n": max(peaks.values()),
            "force_step_max_n": max(actuator.largest_step for actuator in state.actuators),
            "force_rate_rms_n_per_s": math.sqrt(state.step_square_sum / ticks) * self.place.rate_hz,
            "limited_share": state.limited_ticks / ticks,
            "finger_force_max_n": peaks,
            "pressure_max_kpa": max(peaks.values()) / state.piston_area / 1000,
            "glove_samples_per_s": state.sensing.samples / ticks * self.place.rate_hz,
        }
        return {"users": {self.place.namespace.strip("/") or "user1": user}}

    def diagnostics(self) -> dict[str, Any]:
        """Return the state, and what was refused or limited."""
        state = self.state
        return {
            "person": self._wearing.person,
            "operating_state": self.operating_state,
            "limited_ticks": state.limited_ticks,
            "refused_samples": state.sensing.refused,
            "refused_commands": state.refused,
            "refused_non_finite": state.command_counts.non_finite,
            "refused_other_commander": state.command_counts.other_writer,
        }

    def warnings(self) -> list[str]:
        """Say why no force flows, and how to mend it."""
        wearing, now = self._wearing, self.operating_state
        found = [wearing.problem] if wearing.problem else []
        if self.state.ticks < _PATIENCE_TICKS:
            return found
        if now == "UNCALIBRATED":
            user = self.place.namespace.strip("/").removeprefix("user") or "1"
            found.append(
                f"{wearing.person} has no calibration for the glove '{wearing.glove}', so the "
                f"force is off; run 'dhve calibrate --user {user}'"
            )
        if now == "FAULT" or self.state.sensing.missing_joint >= 0:
            found.append(self._why_silent())
        waiting = (one.wanted > 0 and not one.safety.engaged for one in self.state.actuators)
        if now == "ENABLED" and any(waiting):
            found.append(
                f"a finger's force is off until it is under {self.parameters.engage_force:g} N; "
                "open the hand"
            )
        if self._unsaved_polls > _UNSAVED_POLLS:
            found.append("the new calibration is in use but not saved yet; check the database")
        if self._refusing:
            found.append(
                "commands on glove/servo_jf are refused; send fresh efforts for "
                f"{', '.join(FINGERS)}, from one publisher"
            )
        return found

    def _why_silent(self) -> str:
        given, sensing = self.parameters, self.state.sensing
        topic = self.place.resolve(given.topic)
        if sensing.missing_joint >= 0:
            name = given.joint_names[sensing.missing_joint]
            return f"{topic} has no usable joint '{name}'; set glove.joint_names"
        if given.device != "topics":
            return f"no sample for {given.timeout:g} s, so the force is off; raise glove.timeout"
        if self._wearing.port.non_finite:
            return f"{topic} has NaN in it; leave velocity and effort empty if they are unknown"
        if self._wearing.port.wrong_size:
            return f"{topic} does not fit; send at most 32 joints, with names of up to 64 bytes"
        topics = " and ".join(filter(None, [topic, given.tracker_topic]))
        return f"nothing fresh on {topics}, so the force is off; check its driver and its clock"
