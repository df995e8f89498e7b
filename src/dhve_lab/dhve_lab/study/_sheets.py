"""Answers from a table that a spreadsheet saved. Its columns tell what kind of study it is."""

import contextlib
import math
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from dhve_core.errors import InputError, unknown_name
from dhve_core.tables import TextTable, read_table
from dhve_lab.study._answers import RATING, Answer, Answers
from dhve_lab.study._records import FIRST, NO_DIFFERENCE, SECOND
from dhve_lab.study.protocol import Kind, Protocol

_MOST_BYTES = 20_000_000
_MOST_COUNT = 100_000
_MEANT_AS_NUMBER = re.compile(r"[-+−]?[\d.,' ]+([eE][-+]?\d+)? ?[^\d\s]{0,5}")
_COLUMNS = {
    "participant": ("participant", "subject", "participant id", "subject id"),
    "group": ("group",),
    "trial": ("trial",),
    "comment": ("comment", "comments", "remarks", "notes"),
    "condition": ("condition",),
    RATING: ("rating", "score"),
    "a": ("a", "run a", "condition a", "first"),
    "b": ("b", "run b", "condition b", "second"),
    "answer": ("answer", "choice", "preference", "preferred"),
    "prefer_a": ("prefer_a",),
    "prefer_b": ("prefer_b",),
    "no_difference": ("no_difference", "ties"),
    "level": ("level",),
    "correct": ("correct",),
}
_CHOICES = {
    **dict.fromkeys(("a", "run a", "first"), FIRST),
    **dict.fromkeys(("b", "run b", "second"), SECOND),
    **dict.fromkeys(("no difference", "no preference", "same", "tie", "equal"), NO_DIFFERENCE),
}
_TRUTHS = {
    **dict.fromkeys(("1", "yes", "true", "right", "correct"), True),
    **dict.fromkeys(("0", "no", "false", "wrong"), False),
}


def _plain(cell: str) -> str:
    words = unicodedata.normalize("NFKC", cell).replace("_", " ").casefold().split()
    return " ".join(words).rstrip(".")


def _table(path: Path) -> TextTable:
    failures = []
    for names in (("participant", "subject"), ("participant id", "subject id"), ("prefer_a",)):
        try:
            table = read_table(path, header_has=names, most_bytes=_MOST_BYTES)
        except InputError as error:
            failures.append(error)
        else:
            if table.find(*names) is not None:
                return table
    unnamed = InputError(f"{path}: no column 'participant' or 'prefer_a'; add a header with one")
    raise next(iter(failures), unnamed)


class _Sheet:
    def __init__(self, path: Path, protocol: Protocol | None) -> None:
        self.table, self.protocol = _table(path), protocol
        found = {key: self.table.find(*names) for key, names in _COLUMNS.items()}
        self.columns = {key: at for key, at in found.items() if at is not None}
        self.notes: list[str] = []
        # One spelling for each name, whatever its case and blanks.
        self._spelt = {("condition", _plain(n)): n for n in (protocol.settings if protocol else ())}

    def index(self, key: str) -> int:
        return self.columns[key] if key in self.columns else self.table.index(key)

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.table.place(row)}: {problem}")

    def optional(self, key: str) -> list[str]:
        return (
            self.table.texts(self.columns[key]) if key in self.columns else [""] * len(self.table)
        )

    def condition(self, cell: str, row: int) -> str:
        if self.protocol and ("condition", _plain(cell)) not in self._spelt:
            raise self.error(row, unknown_name("condition", cell, self.protocol.settings))
        return self._spelt.setdefault(("condition", _plain(cell)), cell)

    def names(self, key: str) -> list[str]:
        """Return a column that every row must fill."""
        names = []
        for row, cell in enumerate(self.table.texts(self.index(key))):
            if not cell:
                raise self.error(row, f"'{key}' is empty; fill it in on every row")
            if key in ("participant", "group"):
                names.append(self._spelt.setdefault((key, _plain(cell)), cell))
            else:
                names.append(self.condition(cell, row))
        return names

    def blanks(self, *keys: str) -> list[Answer]:
        """Return an answer for each row, with who gave it and the conditions in these columns."""
        groups = self.names("group") if any(self.optional("group")) else self.optional("group")
        columns = [self.names(key) for key in keys]
        trials = self.optional("trial")
        rows = enumerate(zip(self.names("participant"), self.optional("comment"), strict=True))
        return [
            Answer(
                who,
                tuple(column[row] for column in columns),
                groups[row],
                int(trials[row]) if re.fullmatch(r"[0-9]{1,9}", trials[row]) else None,
                comment=re.sub(r"^'(?=\s*[-=+@])", "", comment),
            )
            for row, (who, comment) in rows
        ]

    def other_numbers(self) -> Iterator[tuple[str, list[float]]]:
        """Yield the other columns that hold numbers. A spoilt cell among them is refused."""
        for at, name in enumerate(self.table.names):
            cells = [cell for cell in self.table.texts(at) if cell]
            if at in self.columns.values() or not cells:
                continue
            numeric = sum(bool(_MEANT_AS_NUMBER.fullmatch(cell)) for cell in cells)
            if name and 2 * numeric >= len(cells):
                yield name, self.numbers(at)
            else:
                self.notes.append(f"The column '{name}' is not read.")

    def numbers(self, at: int) -> list[float]:
        numbers: list[float] = self.table.numbers(at, blank=math.nan).tolist()
        for row, number in enumerate(numbers):
            if abs(number) > 1e15:
                raise self.error(row, f"'{self.table.names[at]}' is {number:g}; check it")
        return numbers

    def rating(self, value: float, row: int, column: str = "") -> float:
        scale = (self.protocol and self.protocol.scale) or (1, 5)
        if not min(scale) <= value <= max(scale):
            mend = "mend it" if self.protocol else "mend it, or give --protocol with its scale"
            mend += f"; if '{column}' is no condition, remove that column" * bool(column)
            raise self.error(row, f"{value:g} is not from {min(scale)} to {max(scale)}; {mend}")
        return value

    def skipped(self, count: int) -> None:
        if count:
            self.notes.append(f"{count} empty answer(s) in {self.table.path.name} are left out.")


def _long(sheet: _Sheet) -> list[Answer]:
    answers, columns = sheet.blanks("condition"), dict(sheet.other_numbers())
    if RATING in sheet.columns:
        columns = {RATING: sheet.numbers(sheet.columns[RATING]), **columns}
        sheet.skipped(sum(map(math.isnan, columns[RATING])))
    if not columns:
        raise InputError(
            f"{sheet.table.path}: no column 'rating', nor any other of numbers; add one"
        )
    for name, values in columns.items():
        for row, value in enumerate(values):
            if not math.isnan(value):
                answers[row].values[name] = sheet.rating(value, row) if name == RATING else value
    return [answer for answer in answers if answer.values]


def _wide(sheet: _Sheet) -> list[Answer]:
    if RATING in sheet.columns:
        sheet.index("condition")
    # Here 'a' or 'level' can only be a condition's name.
    own = ("participant", "group", "trial", "comment")
    sheet.columns = {key: at for key, at in sheet.columns.items() if key in own}
    people, answers = sheet.blanks(), []
    for name, values in sheet.other_numbers():
        sheet.skipped(sum(map(math.isnan, values)))
        for row, (person, value) in enumerate(zip(people, values, strict=True)):
            if not math.isnan(value):
                answer = Answer(person.participant, (sheet.condition(name, row),), person.group)
                answer.values = {RATING: sheet.rating(value, row, name)}
                answer.comment, person.comment = person.comment, ""
                answers.append(answer)
    return answers


def _comparisons(sheet: _Sheet) -> list[Answer]:
    answers, cells = sheet.blanks("a", "b"), sheet.table.texts(sheet.index("answer"))
    for row, (answer, cell) in enumerate(zip(answers, cells, strict=True)):
        runs = dict(zip((FIRST, SECOND), map(_plain, answer.conditions), strict=True))
        meanings = {run for run, name in runs.items() if name == _plain(cell)}
        with contextlib.suppress(KeyError):
            meanings.add(_CHOICES[_plain(cell)])
        if cell and len(meanings) != 1:
            problem = "could mean either run" if meanings else "is no answer"
            raise sheet.error(row, f"{cell[:40]!r} {problem}; write first, second or no difference")
        answer.choice = next(iter(meanings), "")
    sheet.skipped(cells.count(""))
    return [answer for answer in answers if answer.choice]


def _counts(sheet: _Sheet) -> list[Answer]:
    answers, pairs = [], list(zip(sheet.names("a"), sheet.names("b"), strict=True))
    for key, choice in (
        ("prefer_a", FIRST),
        ("prefer_b", SECOND),
        ("no_difference", NO_DIFFERENCE),
    ):
        if choice == NO_DIFFERENCE and key not in sheet.columns:
            sheet.notes.append("There is no column 'no_difference', so no ties are counted.")
            continue
        for row, count in enumerate(sheet.table.numbers(sheet.index(key)).tolist()):
            if count != int(count) or not 0 <= count <= _MOST_COUNT:
                raise sheet.error(row, f"'{key}' is {count:g}; write a count, not a share")
            answers += [Answer("", pairs[row], choice=choice)] * int(count)
    return answers


def _staircase(sheet: _Sheet) -> list[Answer]:
    if not sheet.protocol:
        raise InputError(f"{sheet.table.path}: a staircase needs its rule; give --protocol")
    answers = sheet.blanks(*{"condition"} & sheet.columns.keys())
    levels = sheet.table.numbers(sheet.index("level")).tolist()
    for row, cell in enumerate(sheet.table.texts(sheet.index("correct"))):
        if _plain(cell) not in _TRUTHS or levels[row] <= 0:
            raise sheet.error(row, "'correct' must be 1 or 0, and 'level' above 0; mend the row")
        answer = answers[row]
        answer.conditions = answer.conditions or (next(iter(sheet.protocol.settings)),)
        answer.level, answer.correct = levels[row], _TRUTHS[_plain(cell)]
    return sorted(answers, key=lambda answer: answer.trial or 0)


def read_sheet(path: Path, protocol: Protocol | None) -> Answers:
    """Read any of the layouts of docs/studies.md, or raise `InputError`."""
    sheet = _Sheet(path, protocol)
    has = sheet.columns.keys()
    kind: Kind
    if "prefer_a" in has:
        kind, read = "pairwise", _counts
    elif "answer" in has and has & {"a", "b"}:
        kind, read = "pairwise", _comparisons
    elif "correct" in has and "level" in has:
        kind, read = "staircase", _staircase
    elif "condition" in has:
        if "answer" in has:
            sheet.columns.setdefault(RATING, sheet.columns["answer"])
        kind, read = "rating" if RATING in has else "task", _long
    else:
        kind, read = "rating", _wide
    if protocol and protocol.kind != kind:
        raise InputError(
            f"{path}: its columns are those of a {kind} study, not of a {protocol.kind} study; "
            "check them, or the protocol"
        )
    if not (rows := read(sheet)):
        raise InputError(
            f"{path}: no answers under {', '.join(sheet.table.names)}; "
            "fill in a column 'rating' or 'answer', or one of ratings for each condition"
        )
    return Answers(kind, protocol, rows, sheet.notes)
