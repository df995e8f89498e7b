"""Contact events from a site's own reports, where no physics server is on the host."""

from dhve_core.jit import jit
from dhve_core.messages.streams import StreamHeader, write_header
from dhve_core.messages.world import NO_BODY, BodyState, BodyStates, UserReport
from dhve_core.records import Record, Table, local
from dhve_core.rotations import unrotate
from dhve_core.tick import Tick
from dhve_core.vectors import ZERO, Vec3, cross, dot, norm
from dhve_physics.events import ContactEvent, ContactEvents, Touch, end_touch, follow_touch


class Toucher(Record):
    user: int
    reports: Table[UserReport]
    shown: Table[BodyStates]
    batches: Table[ContactEvents]
    bodies: Table[BodyState]
    writer: StreamHeader
    touch: Touch
    proxy: Vec3


@jit
def _account(state: Toucher, report: UserReport, event: ContactEvent, dt: float) -> None:
    body, point = state.bodies[report.touched_body], report.proxy.position
    surface = body.linear_velocity + cross(body.angular_velocity, point - body.position)
    size = norm(report.force)
    event.user, event.other_body, event.force = state.user, report.touched_body, report.force
    event.point, event.other_point = point, unrotate(body.orientation, point - body.position)
    event.normal = report.force / size if size > 0 else ZERO
    approach = report.linear_velocity - surface
    event.impact_speed = abs(dot(approach, event.normal)) if size > 0 else norm(approach)
    event.sliding_speed = norm((point - state.proxy) / dt - surface) if state.touch.touching else 0


@jit
def report_touches(state: Toucher, tick: Tick) -> None:
    for shown in state.shown:
        for body in shown.bodies:
            if body.body < len(state.bodies):
                state.bodies[body.body] = body
    batch = state.batches.add()
    for report in state.reports:
        touched = report.touched_body if report.touched_body < len(state.bodies) else NO_BODY
        if touched != state.touch.latest.other_body:
            end_touch(state.touch, batch.events)
        if touched >= 0:
            event = local(ContactEvent)
            _account(state, report, event, tick.dt)
            follow_touch(state.touch, event, batch.events, tick.time)
        state.proxy = report.proxy.position
    if len(batch.events):
        write_header(state.writer, batch.header, tick)
    else:
        state.batches.clear()
