import math

import numpy as np
import pytest

from dhve_bringup.plans import make_plan
from dhve_render._heat import ContactHeats, ThermalSurface, contact_temperature, mean_flux
from dhve_runtime.simulator import Simulator
from support.gloves import grasping


def test_the_formulas_agree_with_conduction_through_two_slabs():
    cells, width, dt = 150, 2e-5, 2e-4
    conductivity = np.repeat([0.37, 1.0], cells)
    capacity = np.repeat([3.9e6, 2.1e6], cells)
    temperature = np.repeat([33.0, 10.0], cells)
    conductance = 2 / (1 / conductivity[:-1] + 1 / conductivity[1:]) / width
    for _ in range(round(0.5 / dt)):
        flow = conductance * -np.diff(temperature)
        temperature -= np.diff(flow, prepend=0, append=0) * dt / (capacity * width)
    skin = ThermalSurface(math.sqrt(0.37 * 3.9e6), 33.0)
    glass = ThermalSurface(math.sqrt(2.1e6), 10.0)
    lost = (33 - temperature[:cells]).sum() * 3.9e6 * width
    assert contact_temperature(skin, glass) == pytest.approx(temperature[cells], abs=0.3)
    assert mean_flux(skin, glass, 0.0, 0.5) == pytest.approx(lost / 0.5, rel=0.01)
    assert mean_flux(skin, glass, 0.49, 0.51) == pytest.approx(flow[cells - 1], rel=0.01)


def test_metal_reads_colder_than_wood_and_each_touch_starts_afresh():
    with Simulator(make_plan("single", {"scene": "heat"}).processes) as simulator:
        tap = simulator.tap("/user1/heat", ContactHeats, capacity=2000)
        simulator.run(10.5)
        felt = simulator.summary()["users"]["user1"]["contact_temperature_c"]
    assert sorted(felt, key=felt.get) == ["aluminium", "glass", "plastic", "wood", "foam"]
    metal = math.sqrt(237 * 2700 * 900)
    assert felt["aluminium"] == pytest.approx((1200 * 33 + metal * 22) / (1200 + metal))
    messages = tap.drain()[1]
    touches = [contact for message in messages for contact in message.contacts]
    assert [touch.body for touch in touches if touch.duration < 0.015] == [0, 1, 2, 3, 4, 0]
    assert len(messages[len(messages) - 1].contacts) == 0
    for touch in (touch for touch in touches if touch.duration > 0.1):
        expected = 1200 * (33 - touch.temperature_c) / math.sqrt(math.pi * (touch.duration - 0.005))
        assert touch.flux == pytest.approx(expected, rel=0.001)


def test_a_corner_gives_a_contact_for_each_body_and_a_hot_one_warms(tmp_path):
    (tmp_path / "corner.yaml").write_text("""
materials: {stove: {heat: {temperature_c: 60}}}
bodies:
  - {name: floor, shape: {type: plane}, material: steel}
  - {name: wall, shape: {type: plane}, rpy_deg: [0, 90, 0], material: stove}
users:
  - hand: {path: {waypoints: [{time: 0, position: [0.02, 0, 0.02]}, {time: 1, position: [0,0,0]}]}}
""")
    with Simulator(make_plan("single", {"scene": str(tmp_path / "corner.yaml")}).processes) as run:
        tap = run.tap("/user1/heat", ContactHeats, capacity=2000)
        run.run(1.5)
    fluxes = {contact.body: contact.flux for contact in tap.drain()[1].pop().contacts}
    assert fluxes[0] > 0 > fluxes[1]


def test_each_gloved_finger_has_its_own_contact():
    with grasping(environment="ball", renderer__skin_temperature_c=30) as simulator:
        tap = simulator.tap("/user1/heat", ContactHeats, capacity=2000)
        simulator.run(3.0)
    contacts, rubber = tap.drain()[1].pop().contacts, math.sqrt(0.16 * 1100 * 1900)
    assert [contact.finger for contact in contacts] == [0, 1, 2]
    assert contacts[0].temperature_c == pytest.approx((1200 * 30 + rubber * 22) / (1200 + rubber))
