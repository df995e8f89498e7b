"""Which columns of a trace hold the position and the orientation."""

import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from dhve_core.column_names import words_and_unit
from dhve_core.errors import InputError
from dhve_core.tables import TextTable
from dhve_haptic_driver._trace_files.echo import is_rotation
from dhve_haptic_driver._trace_files.options import MissingArgumentError, TraceOptions

_POSITION = re.compile(r"|t|p( .*)?|(.* )?p|.*(pos|position|translation|trans|location|loc)")
_ROTATION = re.compile(
    r"q( .*)?|(.* )?[qro]|.*(quat\w*|rot|rotation|orientation|ori|euler|angles?).*"
)
_NO_PLACE = re.compile(
    r"(.* )?([fvq]|force|torque|vel|velocity|linear|angular|acc\w*|gyro\w*|mag|scale|normal)"
)
_GENERIC = re.compile(
    r"\b[pqrto]$|^[pq]\b|pose\b|position|translation|trans\b|location|loc\b|pos\b"
    r"|quat\w*|rotation|rot\b|orientation|ori\b|euler|angles?"
)
_AXES = {"roll": "r", "pitch": "p", "yaw": "a", "scalar": "w", "real": "w"}
_Sets = dict[str, dict[str, list[int]]]


class Orientation(NamedTuple):
    columns: list[int]
    """None, a quaternion's x, y, z and w, or three angles."""
    doubt: str = ""
    """Why columns that look like one are left."""


def _sets(names: list[str]) -> _Sets:
    """Group columns by what their names say besides the axis."""
    found: _Sets = defaultdict(lambda: defaultdict(list))
    for at, name in enumerate(names):
        *before, last = words_and_unit(name)[0] or [""]
        if last in _AXES:
            found[" ".join(before)][_AXES[last]].append(at)
        elif last[-1:] in (*"xyzw01234",):
            found[" ".join([*before, last[:-1]]).strip()][last[-1]].append(at)
        elif before[:1] in (["x"], ["y"], ["z"], ["w"]):
            found[" ".join([*before[1:], last])][before[0]].append(at)
    return found


def _columns(axes: dict[str, list[int]], order: str) -> list[int]:
    return [axes[axis][0] for axis in order] if all(axes.get(axis) for axis in order) else []


def _top(table: TextTable, columns: list[int]) -> np.ndarray:
    top = np.column_stack([table.first_numbers(at) for at in columns])
    return np.asarray(top[~np.isnan(top).any(axis=1)])


def label(table: TextTable, columns: list[int]) -> str:
    """Name columns as an argument takes them."""
    is_plain = all(table.names.count(table.label(at)) == 1 for at in columns)
    names = [table.label(at) if is_plain else str(at + 1) for at in columns]
    return ",".join(names if "," not in "".join(names) else [str(at + 1) for at in columns])


def triples(names: list[str]) -> list[tuple[str, list[int]]]:
    """Return each set of x, y and z columns, with what its names have in common."""
    return [
        (stem, list(each))
        for stem, axes in _sets(names).items()
        for each in zip(*(axes[axis] for axis in "xyz"), strict=False)
    ]


def _given(table: TextTable, argument: str, wanted: str, *forms: str) -> list[int]:
    names = [name.strip() for name in wanted.split(",")]
    if len(names) not in [form.count(",") + 1 for form in forms]:
        raise InputError(f"{argument} is '{wanted}'; name the columns as {' or '.join(forms)}")
    return [table.chosen(name) for name in names]


def find_position(table: TextTable, names: list[str], options: TraceOptions) -> list[int]:
    """Return the columns of x, y and z, or raise `InputError`."""
    if options.columns:
        return _given(table, "trace_columns", options.columns, "x,y,z")
    found = every = triples(names)
    likely = [(stem, each) for stem, each in found if _POSITION.fullmatch(stem)]
    found = likely or [
        (stem, each)
        for stem, each in found
        if not (_ROTATION.fullmatch(stem) or _NO_PLACE.fullmatch(stem))
    ]
    # DHVE's own messages hold the device's pose beside the proxy's.
    found = [each for each in found if re.search(r"^device |measured cp", each[0])] or found
    if len(found) == 1:
        return found[0][1]
    offered = " or ".join(label(table, each) for _, each in (likely or every)[:8])
    raise MissingArgumentError(
        "trace_columns",
        f"{table.path}: which columns hold the position? "
        f"Give trace_columns:={offered or 'X,Y,Z, by name or by number from 1'}",
    )


def _owner(stem: str) -> list[str]:
    """Return whose pose it is: "left hand" of leftHandRot, and "rs" of EuRoC's q_RS."""
    return _GENERIC.sub(" ", stem).split()


def _rotation_in(
    table: TextTable, stem: str, axes: dict[str, list[int]], unity: bool
) -> Orientation:
    is_named = _ROTATION.fullmatch(stem) is not None
    if columns := _columns(axes, "xyzw") or _columns(axes, "xyz0"):
        top = _top(table, columns)
        if is_named and len(top) and not top.any():
            return Orientation([], f"{label(table, columns)} are all zero")
        return Orientation(columns if is_named or is_rotation(top) else [])
    if (columns := _columns(axes, "1230") or _columns(axes, "1234")) and is_named:
        if not is_rotation(top := _top(table, columns)):
            return Orientation([])  # Such as a robot's joint angles.
        # q0 is the scalar, unless an array in the order of ROS was numbered.
        if stem.split()[-1] == "q" and axes["0"] and abs(top[0, 2]) < 0.99:
            return Orientation(columns)
        return Orientation([], f"which of {label(table, sorted(columns))} is w is not said")
    if columns := _columns(axes, "rpa"):
        if all(table.unit(at) in ("rad", "deg") for at in columns) and not unity:
            return Orientation(columns)
        return Orientation([], f"{label(table, columns)} need _rad or _deg in their names")
    if (columns := _columns(axes, "xyz")) and is_named:
        doubt = f"the order of the angles {label(table, columns)} is not said (if Unity's, give "
        return Orientation(columns) if unity else Orientation([], doubt + "trace_axes:=unity)")
    return Orientation([])


def find_orientation(
    table: TextTable, names: list[str], options: TraceOptions, position: list[int]
) -> Orientation:
    """Return the orientation that goes with a position."""
    unity = options.axes == "unity"
    if options.orientation.lower() == "none":
        return Orientation([])
    if options.orientation:
        columns = _given(
            table, "trace_orientation", options.orientation, "x,y,z,w", "roll,pitch,yaw"
        )
        if len(columns) == 3 and not unity and {*map(table.unit, columns)} - {"rad", "deg"}:
            raise InputError(
                f"{table.path}: {label(table, columns)} need _rad or _deg in their names"
            )
        return Orientation(columns)
    # The position's own columns are no orientation, whatever w stands beside them.
    sets = _sets([name if at not in position else "" for at, name in enumerate(names)])
    # A lone w belongs to the three columns beside it, such as rx, ry, rz or i, j, k.
    for w in sets[""]["w"] if not sets[""]["x"] else ():
        for others in ([w - 3, w - 2, w - 1], [w + 1, w + 2, w + 3]):
            is_free = {*others} <= {*range(table.width)} - {*position}
            in_order = is_free and "".join(names[at][-1:] for at in others).lower() in (
                "xyz",
                "ijk",
            )
            if in_order and is_rotation(_top(table, [*others, w])):
                return Orientation([*others, w])
    found = {stem: _rotation_in(table, stem, axes, unity) for stem, axes in sets.items()}
    found = {stem: each for stem, each in found.items() if each.columns or each.doubt}
    owner = _owner(next((stem for stem, each in triples(names) if each == position), ""))
    ranks = {
        stem: (len(_owner(stem)), len(each.columns))
        for stem, each in found.items()
        if _owner(stem) == owner[: len(_owner(stem))] or (not owner and len(found) == 1)
    }
    best = [found[stem] for stem, rank in ranks.items() if rank == max(ranks.values())]
    if len(best) == 1:
        return best[0]
    if offers := [label(table, each.columns) or each.doubt for each in best or found.values()]:
        return Orientation([], f"it is not clear that {' or '.join(offers[:4])} is the position's")
    # Whatever their names, four columns of length 1 that are no mere flags are worth a word.
    for at in range(table.width - 3):
        top = _top(table, columns := [*range(at, at + 4)])
        if not {*columns} & {*position} and is_rotation(top) and (np.ptp(top % 1, 0) > 0).sum() > 1:
            return Orientation([], f"which of {label(table, columns)} is w is not said")
    return Orientation([])
