import math

import numpy as np
import pydantic
import pytest

from dhve_core.hands import HandSpec
from dhve_core.paths import PathSpec, sample_path

START = {"time": 1, "position": [0, 0, 0]}
END = {"time": 5, "position": [0.16, 0, 0]}


def built(**spec):
    return PathSpec.model_validate(spec).build()


@pytest.mark.parametrize(
    ("easing", "at_a_quarter", "top_speed"),
    [("linear", 0.04, 0.04), ("parabolic", 0.02, 0.08), ("smooth", 0.0165625, 0.075)],
)
def test_easings_match_their_closed_forms(easing, at_a_quarter, top_speed):
    path = built(waypoints=[START, END], easing=easing)
    places = [sample_path(path, time).pose.position.x for time in (0.0, 2.0, 3.0, 4.0, 9.0)]
    assert places == pytest.approx([0, at_a_quarter, 0.08, 0.16 - at_a_quarter, 0.16])
    assert sample_path(path, 3.0).linear_velocity.x == pytest.approx(top_speed)


def test_velocity_is_the_derivative_through_loops_and_sines():
    path = built(
        waypoints=[START, END, {"time": 6}, {**START, "time": 8, "easing": "parabolic"}],
        sines=[{"amplitude": [0, 0.01, 0], "frequency_hz": 0.7, "start": 2}],
        loop=True,
    )
    for time in np.arange(0.013, 20, 0.37):
        before, after = (np.array(sample_path(path, time + h).pose.position) for h in (-1e-6, 1e-6))
        velocity = np.array(sample_path(path, time).linear_velocity)
        np.testing.assert_allclose((after - before) / 2e-6, velocity, atol=1e-6)
    assert sample_path(path, 12.5).pose.position.x == pytest.approx(0.16)


def test_orientation_turns_and_buttons_hold():
    turn = {"time": 3, "orientation": [0, 0, 1, 1], "buttons": [0, 2]}
    path = built(waypoints=[START, turn, END, {"time": 6, "buttons": []}], easing="linear")
    halfway = sample_path(path, 2.0)
    assert halfway.pose.orientation.z == pytest.approx(math.sin(math.pi / 8))
    assert halfway.angular_velocity.z == pytest.approx(math.pi / 4)
    assert [sample_path(path, time).buttons for time in (2.0, 3.0, 5.5, 7.0)] == [0, 5, 5, 0]


@pytest.mark.parametrize(
    ("hand", "complaint"),
    [
        ({"path": {"waypoints": [END, START]}}, "make the times rise"),
        ({"path": {"waypoints": [START, END], "loop": True}}, "would jump"),
        ({"path": {"waypoints": [{"time": 0}]}}, "a position"),
        ({"follow": {"body": "cube", "side": [0, 0, 0], "reach": 0.1}}, "not zero"),
        ({"mass": math.nan}, "finite"),
    ],
)
def test_bad_hands_are_refused(hand, complaint):
    with pytest.raises(pydantic.ValidationError, match=complaint):
        HandSpec.model_validate(hand)
