"""Join the sources of one analysis, and refuse those that are not the same experiment."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from dhve_core.errors import InputError
from dhve_core.local_paths import recall, without_folders
from dhve_lab.study._answers import Answers
from dhve_lab.study._folder import STUDY_FILE, revisions
from dhve_lab.study._folder_answers import has_people, read_folder
from dhve_lab.study._records import StudyRecord
from dhve_lab.study._setups import Setup, difference
from dhve_lab.study._sheets import read_sheet
from dhve_lab.study.protocol import Protocol, load_protocol

# The order, the repetitions and the practice may differ, and `arguments` between groups.
_DESIGN = {
    "kind": "kind",
    "topology": "topology",
    "version": "version, and so in the default system",
    "settings": "conditions",
    "items": "pairs",
    "scale": "scale",
    "question": "question",
    "duration_s": "duration_s",
    "no_difference": "no_difference",
    "staircase": "staircase",
}


def _other_design(one: Protocol, other: Protocol) -> str:
    """Return the first key by which their answers mean something else."""
    designs = [
        {key: getattr(each, key) for key in _DESIGN}
        | {"items": sorted(map(sorted, each.items)), "version": each.design["version"]}
        for each in (one, other)
    ]
    return next((name for key, name in _DESIGN.items() if designs[0][key] != designs[1][key]), "")


def _labels(sources: Sequence[Path]) -> dict[Path, str]:
    """Name the sources without their folders, and number those of one name in the order given."""
    names = [path.resolve().name for path in sources]
    return {
        path: name + f" ({names[: index + 1].count(name)})" * (names.count(name) > 1)
        for index, (path, name) in enumerate(zip(sources, names, strict=True))
    }


def _rules(protocol: Protocol) -> str:
    return protocol.model_dump_json(include={"analysis", "measures"})


def _as_edited(folder: Path, notes: list[str]) -> Protocol:
    """Return the protocol as last run, or as its file or the folder's copy was edited since."""
    records = revisions(folder)
    first, latest = next(iter(records.values())), [*records.values()][-1]
    files = {copy: record.protocol for copy, record in records.items()}
    if latest.source:
        near = folder.absolute().parent if latest.source_key else folder
        files.setdefault(near / recall(latest.source, latest.source_key, near), latest.protocol)
    edits: dict[str, tuple[Path, Protocol]] = {}
    for path, stored in files.items():
        try:
            now = load_protocol(path).protocol if path.is_file() else stored
            if key := _other_design(now, stored):
                raise InputError(f"{path}: its {key} is not what was run")
        except InputError as error:
            # A file elsewhere may have become another study's.
            notes += [f"{without_folders(str(error))}. That file is not followed."] * (
                path in records
            )
            continue
        if _rules(now) != _rules(stored):
            edits[_rules(now)] = path, now
    if len(edits) > 1:
        names = " and ".join(str(path) for path, _ in edits.values())
        raise InputError(f"{names} ask for different analyses; choose one with --protocol")
    path, protocol = next(iter(edits.values()), ([*records][-1], latest.protocol))
    if _rules(protocol) != _rules(first.protocol):
        changed = "'analysis' or 'measures' changed after the study began"
        notes.append(f"{changed}; {path.name} is followed.")
    return protocol


def _shared_protocol(
    records: dict[Path, StudyRecord], given: Protocol | None, notes: list[str]
) -> Protocol | None:
    if not records:
        return given
    (first, record), *_ = records.items()
    edited = {folder: given or _as_edited(folder, notes) for folder in records}
    for folder, own in records.items():
        other = "--protocol" if given else first
        if key := _other_design(own.protocol, edited[first]):
            raise InputError(f"{folder}: differs from {other} in its {key}; analyse it alone")
        if own.protocol.design == record.protocol.design and own.fingerprint != record.fingerprint:
            raise InputError(f"{folder}: ran on other files than {first}; analyse it alone")
        if _rules(edited[folder]) != _rules(edited[first]):
            raise InputError(
                f"{folder}: has other 'analysis' or 'measures' than {first}; choose with --protocol"
            )
    return edited[first]


def _check_setups(parts: dict[Path, Answers], notes: list[str]) -> None:
    first: dict[str, tuple[Path, Setup]] = {}
    for path, part in parts.items():
        for row in part.rows:
            if row.setup is not None and not row.left_out:
                other, setup = first.setdefault(row.group, (path, row.setup))
                if apart := difference(row.setup, setup):
                    raise InputError(
                        f"{path}: ran {apart}, unlike {other}; analyse it alone. To compare the "
                        "two, give each a 'group' in its answers.csv and analyse those"
                    )
    groups = [(group or "no group", setup) for group, (_, setup) in first.items()]
    for group, setup in groups[1:]:
        if apart := difference(setup, groups[0][1]):
            notes.append(f"The group '{group}' ran {apart}, unlike '{groups[0][0]}'.")


def _check_alike(parts: dict[Path, Answers]) -> None:
    (first, model), *others = parts.items()
    for path, part in others:
        if part.kind != model.kind:
            raise InputError(f"{path}: a {part.kind} study among {model.kind} ones; name it alone")
        if not part.protocol and (apart := {*part.conditions} ^ {*model.conditions}):
            raise InputError(
                f"{path}: only one of it and {first} has the condition '{min(apart)}'; analyse it "
                "alone, or give a --protocol with the conditions of both"
            )


def pooled(sources: Sequence[Path], protocol: Protocol | None) -> Answers:
    """Read study folders and CSV files as one study, or raise `InputError`."""
    if len({path.resolve() for path in sources}) < len(sources):
        raise InputError("a source is named twice, which would count its answers twice; keep one")
    folders = [path for path in sources if path.is_dir()]
    for folder in (each for each in folders if not (each / STUDY_FILE).exists()):
        raise InputError(f"{folder}: no {STUDY_FILE}; name the --out folder of a study, or a CSV")
    sheets, notes = [path for path in sources if path not in folders], list[str]()
    rehearsals = not (sheets or any(map(has_people, folders)))
    records = {f: StudyRecord.read(f / STUDY_FILE) for f in folders if rehearsals or has_people(f)}
    protocol = _shared_protocol(records, protocol, notes)
    labels = _labels(sources)
    idle = [labels[folder] for folder in folders if folder not in records]
    notes += [f"{label}: nobody held a device, so it is left out." for label in idle]
    parts = {
        folder: read_folder(folder, protocol or record.protocol, record.protocol, rehearsals)
        for folder, record in records.items()
    }
    spellings: dict[tuple[str, str], str] = {}
    parts |= {path: read_sheet(path, protocol, spellings) for path in sheets}
    _check_alike(parts)
    _check_setups(parts, notes)
    whole = Answers(next(iter(parts.values())).kind, protocol, notes=notes)
    for path, part in parts.items():
        # Every folder has a P001, and every group may.
        source = f"{labels[path]}/" * (len(parts) > 1)
        groups = {(row.participant, row.group) for row in part.rows}
        reused = len({who for who, _ in groups}) < len(groups)
        notes += [f"{path}: an id is in several groups, and counts as a person in each."] * reused
        for row in part.rows:
            who = row.participant and source + f"{row.group}/" * reused + row.participant
            whole.rows.append(replace(row, participant=who))
        whole.notes += [source + note if path.is_dir() else note for note in part.notes]
        whole.remarks += [(source + who, text) for who, text in part.remarks]
    if not whole.rows and len(parts) == len(sources):
        raise InputError(f"{sources[0]}: nobody has answered a trial yet; run the study first")
    reasons = Counter((row.participant, row.left_out) for row in whole.rows if row.left_out)
    notes += [f"{who}: {n} answer(s) are left out: {why}." for (who, why), n in reasons.items()]
    return whole
