"""The node that shows a person the target, in topologies that have no coherency meter to do it."""

import math
from typing import Any

from dhve_core.messages.standard import PoseStamped
from dhve_core.messages.world import BODIES_PER_BATCH, BodyStates
from dhve_coupling.messages import START_TOPIC
from dhve_lab.study._target_step import Pacer, pace
from dhve_physics.scene import load_scene
from dhve_runtime.node import Node
from dhve_runtime.parameters import Parameters, parameter
from dhve_runtime.stages import Phase


class TargetParameters(Parameters):
    scene: str = parameter("pursuit", "A shipped scene's name, or a YAML file")
    wait_for_start: bool = parameter(False, "Set off on the peers' start signal")


class Target(Node[TargetParameters]):
    """The tracked body is the movable one that starts nearest to the target."""

    def build(self) -> None:
        scene, stage = load_scene(self.parameters.scene), self.stage(Phase.OBSERVE)
        assert scene.target
        first = scene.target.waypoints[0]
        apart = {
            index: math.dist(body.position, first.position or ())
            for index, body in enumerate(scene.bodies)
            if body.movable
        }
        self.state = Pacer(
            shown=stage.subscribe("shown", BodyStates, len(scene.bodies) // BODIES_PER_BATCH + 1),
            targets=stage.publish("/dhve/target", PoseStamped),
            path=scene.target.build(),
            tracked=min(apart, key=apart.__getitem__, default=-1),
            waiting=self.parameters.wait_for_start,
            counts_from=first.time,
        )
        stage.run(pace, self.state)
        if self.parameters.wait_for_start:
            self.want(START_TOPIC, lambda _start: setattr(self.state, "waiting", False))

    def summary(self) -> dict[str, Any]:
        ticks, total = self.state.ticks, self.state.square_sum
        return {"tracking_rms_mm": 1e3 * math.sqrt(total / ticks)} if ticks else {}
