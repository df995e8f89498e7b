"""Record simulated runs."""

from dhve_bringup.plans import make_plan
from dhve_bringup.simulating import simulate_plan
from dhve_core.messages.standard import WrenchStamped
from dhve_store.bags.reading import Bag


def plan_of(topology="client_server", **given):
    """Write `node__parameter` for `node.parameter`."""
    return make_plan(topology, {k.replace("__", "."): str(v) for k, v in given.items()})


def record(folder, seconds, topology="client_server", **given):
    """Return the bag and the run's summary."""
    summary = simulate_plan(plan_of(topology, record=folder, **given), seconds)
    return Bag(folder), summary


def forces(bag, user=1):
    return bag.read(f"/user{user}/measured_cf", WrenchStamped)[1]["wrench"]["force"]
