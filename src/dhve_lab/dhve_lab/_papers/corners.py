"""Hernantes and others: where the force points as a tool goes round a stair's two edges."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from dhve_lab._papers import verdicts
from dhve_lab._papers.paper import Experiment, Paper, Section, Setting, Trials
from dhve_lab._simulation import simulate

_RESPONSES = {
    "penetration_weights": "weights",
    "temporal_coherence": "coherence",
    "exact": "exact (ours)",
}
# When the scene's hand passes each edge.
_EDGES = {"convex": (1.5, 4.0), "concave": (4.0, 6.2)}
_VIEWS_MM = {"convex": (-16, 10, 19, 45), "concave": (-24, 2, -4, 22)}
_FELT_N = 0.05
_SUDDEN_DEG, _SUDDEN_N = 10.0, 0.1
_FIGURES = ("turn_max_deg", "force_step_max_n", "along_a_face_percent", "off_exact_mean_deg")


def _tilt_deg(vectors: np.ndarray) -> Any:
    """From straight up, 0, to straight out of the riser, 90."""
    return np.degrees(np.arctan2(-vectors[:, 0], vectors[:, 2]))


def _edge_figures(force: np.ndarray, way_out: np.ndarray) -> dict[str, float]:
    tilt, felt = _tilt_deg(force), np.linalg.norm(force, axis=1) > _FELT_N
    return {
        "turn_max_deg": np.abs(np.diff(tilt))[felt[1:] & felt[:-1]].max(initial=0.0),
        "force_step_max_n": np.linalg.norm(np.diff(force, axis=0), axis=1).max(),
        "along_a_face_percent": 100 * np.mean(np.abs((tilt[felt] + 45) % 90 - 45) < 1),
        "off_exact_mean_deg": np.abs(tilt - _tilt_deg(way_out))[felt].mean(),
    }


def _stroke(response: str, seed: int) -> dict[str, Any]:
    names = [f"/user1/touch.{name}" for name in ("force", "device.position", "proxy.position")]
    given = {"scene": "corners", "renderer.response": response, "seed": seed}
    run = simulate("single", given, duration_s=_EDGES["concave"][1], variables=names)
    force, device, tool = (run[name] for name in names)
    outcome: dict[str, Any] = {"trace": None if seed else (run.time, force, 1e3 * device)}
    for edge, (start, end) in _EDGES.items():
        near = (run.time >= start) & (run.time < end)
        figures = _edge_figures(force[near], (tool - device)[near])
        outcome |= {f"{edge} {name}": value for name, value in figures.items()}
    return outcome


def _experiments(setting: Setting) -> dict[str, Experiment]:
    return {"strokes": Experiment(_stroke, list(_RESPONSES), 2 if setting.quick else 10)}


def _rows(section: Section, runs: Trials) -> None:
    turn = runs("penetration_weights", "convex turn_max_deg")
    finding = verdicts.at_most("turns progressively", turn, _SUDDEN_DEG)
    section.row("Weights, convex edge: largest turn in a tick", "°", finding)
    along = runs("temporal_coherence", "convex along_a_face_percent")
    finding = verdicts.at_least("one face at a time", along, 99)
    section.row("Coherence, convex edge: force along a face's normal", "%", finding)
    for edge in _EDGES:
        for response in list(_RESPONSES)[:2]:
            step = runs(response, f"{edge} force_step_max_n")
            claim = f"{_RESPONSES[response].capitalize()}, {edge} edge: largest force step"
            section.row(claim, "N", verdicts.at_most("continuous", step, _SUDDEN_N))
    feel = verdicts.needs_people("rounded with weights, like a real one with coherence")
    section.row("How a corner feels", "", feel)


def _draw_edge(axes: Any, trace: Any, edge: str) -> None:
    time, force, device = trace
    near = np.flatnonzero((time >= _EDGES[edge][0]) & (time < _EDGES[edge][1]))
    travel = np.cumsum(np.linalg.norm(np.diff(device[near][::20], axis=0), axis=1))
    picked = near[::20][np.unique(travel // 0.8, return_index=True)[1]]
    axes.fill([-60, 0, 0, 60, 60, -60], [0, 0, 30, 30, -30, -30], color="#d9d5cc")
    axes.plot(device[near, 0], device[near, 2], color="black", linewidth=0.7)
    arrows = (*device[picked][:, ::2].T, *force[picked][:, ::2].T)
    axes.quiver(*arrows, color="C1", angles="xy", scale_units="xy", scale=0.1, width=0.006)
    axes.axis(_VIEWS_MM[edge])
    axes.set(aspect="equal")
    axes.grid(visible=False)


def _report(section: Section, results: Mapping[str, Trials]) -> None:
    runs = results["strokes"]
    _rows(section, runs)
    section.note(
        "A simulated hand takes a ball of 8 mm radius over a stair, about 3 mm deep. The paper has "
        f"no numbers, so the limits are ours: {_SUDDEN_DEG:g}° or {_SUDDEN_N:g} N in one tick is "
        "sudden. It has no formula for the weights either: they are the depth on a convex edge, "
        "and its inverse in a concave one. The exact direction leads from the device to the tool, "
        "which stays outside the stair."
    )
    caption = "The paper's Figure 2: the force along the path of the ball's centre; 10 mm is 1 N."
    with section.figure("directions", caption, rows=2, columns=3, height_in=3.0) as grid:
        for index, (response, name) in enumerate(_RESPONSES.items()):
            for axes, edge in zip(grid[index::3], _EDGES, strict=True):
                _draw_edge(axes, runs.first(response)["trace"], edge)
                axes.set(title=f"{name}, {edge}", xlabel="x, mm", ylabel="z, mm")
    caption = "The same stroke in time. 0° is straight up, and 90° straight out of the riser."
    with section.figure("stroke", caption, columns=2) as (left, right):
        for response, name in _RESPONSES.items():
            time, force, _ = runs.first(response)["trace"]
            size = np.linalg.norm(force, axis=1)
            left.plot(time, np.where(size > _FELT_N, _tilt_deg(force), np.nan), label=name)
            right.plot(time, size)
        left.set(xlabel="time, s", ylabel="direction, °", xlim=(1.5, None))
        right.set(xlabel="time, s", ylabel="force, N", xlim=(1.5, None))
    rows = [
        [edge, response, *runs.means(response, (f"{edge} {name}" for name in _FIGURES))]
        for edge in _EDGES
        for response in _RESPONSES
    ]
    section.table("responses", "Each response at each edge.", ["edge", "response", *_FIGURES], rows)


PAPER = Paper(
    "Hernantes and others, Stable Collision Response Method in Complex Interactions",
    _experiments,
    _report,
)
