"""Real Chromium. The run is simulated and stands still between steps, so load changes nothing."""

import threading
import time

import pytest

from dhve_bringup.demo import DEMO_ARGUMENTS, DEMO_TOPOLOGY, DEMO_VIEWING
from dhve_physics.scene import load_scene
from dhve_viz.preview import open_preview
from support.browser import Tab, chromium
from support.viewing import watched

MARKUP = "<b id=injected>bold</b> *star* [link](here) {1+1}"
SCENE = f"""\
include: shared_cube
name: "{MARKUP}"
description: "{MARKUP}"
"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def is_cube(r, g, b):
    return (b > r + 70) & (b > g + 40)


def is_first_user(r, g, b):
    return (r > b + 45) & (r > g + 15)


def check_tidy(tab, url):
    assert not tab.errors
    assert not tab.page.locator("#injected").count()
    address = url.removeprefix("http:")
    ours = (f"http:{address}", f"ws:{address}", "blob:", "data:")
    assert [request for request in tab.requests if not request.startswith(ours)] == []


def patiently(run, condition, step_s=0.07):
    """Every step is a frame to draw without a graphics card, so leave the browser time."""
    return run.until(lambda: condition() or time.sleep(0.25), step_s)


def opened(browser, run, sharpness=0.4):
    tab = Tab(browser, run.url, sharpness=sharpness)
    tab.page.get_by_text("Delay, ms").wait_for()
    return tab


def field(tab, label):
    row = f"xpath=//label[normalize-space()='{label}']/ancestor::div[.//input][1]//input"
    return tab.page.locator(row).locator("visible=true")


def test_dragging_a_carried_cube_moves_it_and_the_controls_change_the_link(browser):
    arguments = {"scene": "shared_cube", "network": "ncsu", "device": "guided"}
    with watched("client_server", viewer="web", **arguments) as run:
        run.run(0.8)
        tab = opened(browser, run)
        texts = ("Drag the cube", "Force, N", "Position error, mm", "Packets/s")
        patiently(run, lambda: all(map(tab.shows, texts)))
        tab.drag(patiently(run, lambda: tab.find(is_cube)), (130, 0), release=False)
        # On their own the hands never take it past 15 mm.
        patiently(run, lambda: run.position("bodies", 1)[0] > 0.03, 1.0)
        tab.page.mouse.up()

        for label, text in (("Delay, ms", "200"), ("Loss, %", "10")):
            field(tab, label).last.fill(text)
        for label, choice in (("Traffic control", "dead_reckoning"), ("Interpolation", "hermite")):
            field(tab, label).first.click()
            tab.page.get_by_role("option", name=choice).click()
        wanted = {
            ("/user2/downlink", "delay_ms"): 200,
            ("/user1/uplink", "loss"): 0.1,
            ("/dhve/filter", "traffic"): "dead_reckoning",
            ("/user2/interpolator", "interpolation"): "hermite",
        }
        nodes = run.simulator.nodes
        patiently(
            run, lambda: {(n, p): getattr(nodes[n].parameters, p) for n, p in wanted} == wanted, 0.3
        )
        check_tidy(tab, run.url)
        tab.page.close()


def test_the_demos_switch_gives_the_same_hands_the_papers_system(browser):
    with watched(DEMO_TOPOLOGY, **DEMO_ARGUMENTS, **DEMO_VIEWING) as run:
        tab, replica = opened(browser, run), run.simulator.nodes["/user1/replica"]
        patiently(run, lambda: tab.shows("Authority"))
        for choice in ("server", "local"):
            field(tab, "Authority").first.click()
            tab.page.get_by_role("option", name=choice).click()
            patiently(run, lambda local=choice == "local": replica.state.claiming == local, 0.3)
        tab.page.close()


def test_two_tabs_are_two_users_and_names_stay_text(browser, tmp_path):
    (tmp_path / "s.yaml").write_text(SCENE)
    with watched("client_server", scene=tmp_path / "s.yaml", device="browser", viewer="web") as run:
        run.run(1.0)
        first = opened(browser, run)
        patiently(run, lambda: first.shows("You are user1"))
        second = opened(browser, run, 0.1)
        patiently(run, lambda: second.shows("You are user2"))
        assert not first.shows("You are user2")
        assert first.page.get_by_text(MARKUP, exact=True).count() == 2

        other = run.position("user2/device")
        first.drag(patiently(run, lambda: first.find(is_first_user)), (90, 0))
        patiently(run, lambda: run.position("bodies", 1)[0] > 0.01, 1.0)
        assert run.position("user2/device") == pytest.approx(other, abs=1e-4)
        for tab in (first, second):
            check_tidy(tab, run.url)
            tab.page.close()


def test_the_previewer_follows_the_file_shows_mistakes_and_saves_edits(browser, tmp_path):
    text = f"""\
name: "{MARKUP}"
bodies:  # one
  - {{name: a, shape: {{type: sphere, radius: 0.02}}, mass: 1, extensions: {{mine: [1e-3]}}}}
"""
    (path := tmp_path / "s.yaml").write_text(text.replace("mass", "mas"))
    stop = threading.Event()
    with open_preview(str(path)) as preview:
        serving = threading.Thread(target=preview.run, args=(stop,))
        serving.start()
        try:
            tab = Tab(browser, preview.url, sharpness=1)
            page = tab.page
            page.get_by_text("line 3: bodies[0].mas: ").wait_for()
            page.get_by_text("3   - {name: a").wait_for()
            path.write_text(text)
            page.get_by_text(MARKUP, exact=True).wait_for()
            field(tab, "Mass, kg").fill("-2")
            page.get_by_text("a is not changed").wait_for()
            field(tab, "Mass, kg").fill("2.5")
            page.get_by_text("1 unsaved").wait_for()

            def is_far_along_x(r, g, b):
                return (r > g + 110) & (r > b + 60)

            deadline = time.monotonic() + 120
            while not (arrow := tab.find(is_far_along_x, rightmost=True)):
                assert time.monotonic() < deadline
            tab.drag(arrow, (50, 0))
            page.get_by_text("2 unsaved").wait_for()
            page.get_by_role("button", name="Save", exact=True).click()
            page.get_by_text("as on disk").wait_for()
            check_tidy(tab, preview.url)
            page.close()
        finally:
            stop.set()
            serving.join()
    x, y, z = load_scene(path).bodies[0].position
    assert (x > 0.001, y, z) == (True, 0, 0)
    moved = f"[1e-3]}}, position: [{x}, 0, 0]"
    assert path.read_text() == text.replace("mass: 1", "mass: 2.5").replace("[1e-3]}", moved)
