"""Answers as the analysis takes them, from a study's folder; and as a tidy table."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dhve_core.errors import InputError
from dhve_core.figures import flattened
from dhve_lab.study._folder import STUDY_FILE, Participant, participants_in
from dhve_lab.study._order import next_trial
from dhve_lab.study._records import StudyRecord, TrialRecord
from dhve_lab.study.protocol import Kind, Protocol

RATING = "rating"
_MOST_WARNINGS = 6


@dataclass
class Answer:
    participant: str
    """Empty in a table of counts."""
    conditions: tuple[str, ...]
    """One, or a comparison's A and B."""
    group: str = ""
    trial: int | None = None
    choice: str = ""
    level: float = 0.0
    correct: bool = False
    values: dict[str, float] = field(default_factory=dict)
    """The rating and the measures."""
    comment: str = ""


@dataclass
class Answers:
    kind: Kind
    protocol: Protocol | None
    rows: list[Answer] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    remarks: list[tuple[str, str]] = field(default_factory=list)
    """Made at the end, with the participant."""

    @property
    def conditions(self) -> list[str]:
        """Those that were answered, in the protocol's order or else as they first appear."""
        found = dict.fromkeys(name for row in self.rows for name in row.conditions)
        planned = (
            [name for name in self.protocol.settings if name in found] if self.protocol else []
        )
        return list(dict.fromkeys([*planned, *found]))

    @property
    def measures(self) -> list[str]:
        return list(dict.fromkeys(name for row in self.rows for name in row.values))

    def table(self) -> tuple[list[str], list[list[Any]]]:
        """Return a header and rows that `read_sheet` reads back."""
        own = {"pairwise": ["a", "b", "answer"], "staircase": ["condition", "level", "correct"]}
        measures, rows = self.measures, []
        for row in self.rows:
            cells: dict[str, list[Any]] = {
                "pairwise": [*row.conditions, row.choice],
                "staircase": [row.conditions[0], row.level, int(row.correct)],
            }
            answer = [*cells.get(self.kind, row.conditions), *map(row.values.get, measures)]
            rows.append([row.participant, row.group, row.trial, *answer, row.comment])
        names = own.get(self.kind, ["condition"])
        return ["participant", "group", "trial", *names, *measures, "comment"], rows


def _answer(protocol: Protocol, record: TrialRecord, who: str, group: str, trial: int) -> Answer:
    answer = Answer(who, tuple(record.conditions), group, trial, comment=record.comment)
    if protocol.kind == "pairwise":
        answer.choice = str(record.answer)
    elif protocol.kind == "staircase":
        answer.level, answer.correct = max(record.levels), record.correct
    else:
        figures = flattened(record.runs[0].summary) if record.runs else {}
        wanted = {RATING: record.answer} | {name: figures.get(name) for name in protocol.measures}
        numbers = {k: v for k, v in wanted.items() if isinstance(v, int | float)}
        answer.values = {name: value for name, value in numbers.items() if math.isfinite(value)}
    return answer


def _add(
    answers: Answers, protocol: Protocol, participant: Participant, warned: dict[str, list[str]]
) -> None:
    who = participant.name
    record, files = participant.record, participant.answered("trial")
    trials = {number: TrialRecord.read(path) for number, path in files.items()}
    answers.rows += [_answer(protocol, r, who, record.group, n) for n, r in trials.items()]
    done = participant.done("trial")
    if next_trial(protocol, participant.number, record.order, done):
        answers.notes.append(f"{who} has not finished; the {len(trials)} answer(s) so far count.")
    for number, trial in trials.items():
        for warning in dict.fromkeys(text for run in trial.runs for text in run.warnings):
            warned.setdefault(warning, []).append(f"{who}'s trial {number}")
    if (closing := participant.closing) and closing.comment:
        answers.remarks.append((who, closing.comment))


def read_folder(folder: Path, protocol: Protocol | None) -> Answers:
    """Read a study's folder, by its own protocol unless a later wording of it is given."""
    if not (folder / STUDY_FILE).exists():
        raise InputError(f"{folder}: no {STUDY_FILE}; name the --out folder of a study, or a CSV")
    own = StudyRecord.read(folder / STUDY_FILE).protocol
    if protocol and (protocol.kind, protocol.items) != (own.kind, own.items):
        raise InputError(f"{folder}: has other trials than the other protocol; analyse it alone")
    protocol = protocol or own
    answers = Answers(protocol.kind, protocol)
    people = [each for each in participants_in(folder) if each.enrolled]
    rehearsals = [each.name for each in people if each.record.simulated_hands]
    real = [each for each in people if each.name not in rehearsals]
    if rehearsals:
        fate = "They are left out." if real else "No one felt these runs."
        answers.notes.append(f"{', '.join(rehearsals)}: rehearsed with a simulated hand. {fate}")
    if any(each.record.arguments.get("user") == "2" for each in people):
        answers.notes.append("User 1's folder holds the same runs' measures; count them once.")
    warned: dict[str, list[str]] = {}
    for participant in real or people:
        _add(answers, protocol, participant, warned)
    for warning, (first, *more) in list(warned.items())[:_MOST_WARNINGS]:
        others = f" and {len(more)} more" * bool(more)
        answers.notes.append(f"A warning in {first}{others}: {warning}")
    if len(warned) > _MOST_WARNINGS:
        answers.notes.append("There are more warnings; each trial's answer.json has its own.")
    return answers
