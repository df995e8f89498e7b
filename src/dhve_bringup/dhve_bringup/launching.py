"""Turn a topology into `launch_ros` actions. The files in `launch/` are one call each."""

from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch_ros.actions import Node

from dhve_bringup.plans import Plan, load_topology, make_plan
from dhve_bringup.preparing import prepare
from dhve_runtime.executable import PROCESS_VARIABLE, SEED_VARIABLE

_RESPAWN_DELAY_S = 1.0


def launch_actions(plan: Plan) -> list[Any]:
    """Return one `dhve_executor` for each process."""
    return [
        Node(
            package="dhve_runtime",
            executable="dhve_executor",
            exec_name=process.name,
            additional_env={PROCESS_VARIABLE: process.to_json(), SEED_VARIABLE: str(plan.seed)},
            output="screen",
            respawn=not process.required,
            respawn_delay=_RESPAWN_DELAY_S,
            on_exit=Shutdown(reason=f"{process.name} ended") if process.required else None,
        )
        for process in plan.processes
    ]


def launch_description(topology: str) -> LaunchDescription:
    """Describe a topology, with its arguments declared for `--show-args`."""
    fields = load_topology(topology).arguments.model_fields

    def start(context: Any) -> list[Any]:
        given = {
            name: value
            for name, value in context.launch_configurations.items()
            if (name in fields or "." in name) and value != ""
        }
        plan = make_plan(topology, given)
        prepare(plan, live=True)
        return launch_actions(plan)

    declarations = [
        DeclareLaunchArgument(
            name,
            default_value="" if field.default is None else str(field.default),
            description=field.description,
        )
        for name, field in fields.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=start)])
