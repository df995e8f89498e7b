"""Tell a sheet's answers from what people add round them: means, deviations, gender, age.

A name alone does not decide, since Max and Sum are people too. What is left out is both named as a
statistic and equal to it; what is only one of the two is refused.
"""

import re
import unicodedata
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Literal

import numpy as np

Verdict = Literal["answers", "summary", "doubtful"]
_Statistic = Callable[[np.ndarray], list[np.ndarray]]
"""From rows of numbers to each way in which that row could have been computed."""


def _spreads(rows: np.ndarray) -> list[np.ndarray]:
    deviations = [np.nanstd(rows, 0, ddof=1), np.nanstd(rows, 0)]
    error = deviations[0] / np.sqrt(np.isfinite(rows).sum(0))
    return [*deviations, error, *np.square(deviations)]


def _differences(rows: np.ndarray) -> list[np.ndarray]:
    return [rows[0] - rows[-1], rows[-1] - rows[0], np.nanmax(rows, 0) - np.nanmin(rows, 0)]


def _means(rows: np.ndarray) -> list[np.ndarray]:
    return [np.nanmean(rows, 0)]


def _sums(rows: np.ndarray) -> list[np.ndarray]:
    return [np.nansum(rows, 0)]


# With each: the words that can only mean it, and those that are also names or initials.
_STATISTICS: list[tuple[_Statistic, str, str]] = [
    (
        _means,
        "mean means average averages avg mos mittelwert mittel durchschnitt moyenne media promedio "
        "gemiddelde srednia prumer medelvarde среднее среднии ortalama 平均 平均值 평균 ø μ",
        "m mw av ave moy",
    ),
    (
        lambda rows: [np.nanmedian(rows, 0)],
        "median mediane mediana медиана 中央値 中位数",
        "md mdn med",
    ),
    (
        _spreads,
        "std stdev stddev stdv stdevp dev deviation deviations stderr variance varianz stabw "
        "standardabweichung ecart desviacion deviazione desvio отклонение 標準偏差 标准差 σ",
        "sd se sem s var error",
    ),
    (
        lambda rows: _sums(rows) + _means(rows),
        "total totals subtotal overall summe gesamt somme suma totale totaal итого сумма 合計 合计",
        "sum all",
    ),
    (lambda rows: [np.nanmin(rows, 0)], "minimum", "min"),
    (lambda rows: [np.nanmax(rows, 0)], "maximum", "max"),
    (lambda rows: [np.isfinite(rows).sum(0)], "count anzahl", "n"),
    (_differences, "diff difference differenz range", "delta"),
    (lambda _rows: [], "iqr quartile percentile confidence mode skewness kurtosis", "ci"),
]
_FOOT = 50  # rows at the end, among which a summary of any name is looked for
_TRAITS = (
    "gender sex male female age handedness handed experience expertise education nationality "
    "geschlecht alter handigkeit erfahrung sexe sexo sesso genero genre edad eta idade geslacht "
    "leeftijd plec wiek пол возраст 性別 性别 年齢 年龄 성별 나이"
)
_BOOKKEEPING = (
    "id nr no number index row order session block day run round sequence batch cohort site lab "
    "room seat year hand glasses vision gamer expert consent valid included excluded rank time "
    "duration repetition rep team pair gruppe groupe grupo"
)


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.replace(".", "")).casefold()
    bare = (c for c in unicodedata.normalize("NFKD", spaced) if not unicodedata.combining(c))
    return re.findall(r"[^\W\d_]+|\d+", unicodedata.normalize("NFC", "".join(bare)))


def is_trait(name: str) -> bool:
    """Whether a column describes the person."""
    return not {*_words(name)}.isdisjoint(_TRAITS.split())


def may_be_bookkeeping(name: str) -> bool:
    """Whether a column's name is as likely the experimenter's as a condition's."""
    return bool(words := _words(name)) and {*words} <= {*_BOOKKEEPING.split()}


def _named(label: str) -> tuple[_Statistic | None, bool]:
    """Return the statistic that a label names, and whether it can be nothing else."""
    words = _words(label)
    for statistic, sure, _ in _STATISTICS:
        if not {*words}.isdisjoint(sure.split()):
            # Dev is a name too, when it stands alone.
            return statistic, words != ["dev"]
    return next((s for s, _, also in _STATISTICS if "".join(words) in also.split()), None), False


def names_a_statistic(label: str) -> bool:
    """Whether it cannot well be anything else."""
    return _named(label)[1]


def _digits(row: np.ndarray) -> int:
    return next((n for n in range(9) if np.array_equal(row.round(n), row, equal_nan=True)), 9)


def _equals(row: np.ndarray, statistic: _Statistic, others: np.ndarray) -> bool:
    """Whether it does so to the digits that the row shows."""
    filled, digits = np.isfinite(row), _digits(row)
    if not (filled.any() and len(others)):
        return False
    slack = 0.5 * 10.0**-digits * bool(digits) + 1e-9 * (1 + abs(row[filled]))
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return any((abs(way - row)[filled] <= slack).all() for way in statistic(others))


def _is_finer(row: np.ndarray, others: np.ndarray) -> bool:
    """Among whole ratings nobody answers 4.6, and no measure meets a mean to three places."""
    return _digits(row) > min(_digits(others), 2)


def _is_any_summary(row: np.ndarray, others: np.ndarray) -> bool:
    """For a label in a language that is not listed."""
    return len(others) > 1 and any(_equals(row, each, others) for each, _, _ in _STATISTICS[:4])


class _Rows:
    def __init__(
        self, labels: Sequence[str], numbers: np.ndarray, cells: Sequence[tuple[str, ...]]
    ) -> None:
        self._labels, self._numbers, self._cells = labels, numbers, np.array(cells, object)
        self._named = {label: _named(label) for label in labels}
        self._plain = np.array([self._named[label][0] is None for label in labels])
        self._numbered = np.array([re.search(r"\d", label) is not None for label in labels])
        self._sure = np.flatnonzero([self._named[label][1] for label in labels])

    def _peers(self, row: int, before: int | None = None) -> np.ndarray:
        """Return the plain rows of the same group and condition, where the row gives these."""
        own = self._cells[row]
        alike = self._plain & ((self._cells == own) | (own == "")).all(axis=1)
        return np.asarray(self._numbers[:before][alike[:before]])

    def _judge_plain(self, rows: list[int]) -> Verdict:
        first = rows[0]
        if self._numbered[first] or first < len(self._labels) - _FOOT:
            return "answers"
        above = self._plain[:first].sum()
        if len(self._sure) and above > self._plain[first:].sum() and first > self._sure[-1]:
            return "doubtful"
        odd = above > 2 and self._numbered[:first][self._plain[:first]].all()
        pairs = [(self._numbers[row], self._peers(row, first)) for row in rows]
        fits = all(_is_any_summary(*pair) for pair in pairs)
        return "doubtful" if fits and (odd or any(_is_finer(*p) for p in pairs)) else "answers"

    def judge(self, rows: list[int]) -> Verdict:
        """Judge all the rows that have one label."""
        statistic, sure = self._named[self._labels[rows[0]]]
        if statistic is None:
            return self._judge_plain(rows)
        follows = rows[0] - 1 in self._sure
        pairs = [(self._numbers[row], self._peers(row)) for row in rows[:_FOOT]]
        if not all(_equals(own, statistic, others) for own, others in pairs):
            return "doubtful" if sure or follows else "answers"
        beside = any(0 <= rows[0] - row <= 4 for row in self._sure)
        beyond = any(_is_finer(own, rest) or (own > 2 * abs(rest)).all() for own, rest in pairs)
        return "summary" if beside or beyond else "doubtful"


def judge_rows(
    labels: Sequence[str], numbers: np.ndarray, cells: Sequence[tuple[str, ...]]
) -> Iterator[tuple[list[int], Verdict]]:
    """Yield each label's rows, and what they are. `cells` hold a row's group and condition."""
    by_label: dict[str, list[int]] = {}
    for row, label in enumerate(labels):
        by_label.setdefault(label, []).append(row)
    table = _Rows(labels, numbers, cells)
    return ((rows, table.judge(rows)) for rows in by_label.values())


def judge_columns(names: Sequence[str], columns: np.ndarray) -> Iterator[tuple[int, Verdict]]:
    """Yield the columns of ratings that may be no conditions; `columns` has one a row."""
    named = list(map(_named, names))
    plain = [at for at, (statistic, _) in enumerate(named) if statistic is None]
    for at, (statistic, sure) in enumerate(named):
        own, others = columns[at], columns[[n for n in plain if n != at]]
        if statistic is None:
            varies = len({*own[np.isfinite(own)]}) > 1 and len(own) > 4
            derived = len(others) > 1 and varies and _equals(own, _differences, others[:2])
            before = columns[[n for n in plain if n < at]]
            finer = _is_finer(own, before) and _is_any_summary(own, before)
            if finer or (derived and at == plain[-1]):
                yield at, "doubtful"
        elif len(others) > 1 and _equals(own, statistic, others):
            yield at, "summary" if sure or any(each for _, each in named) else "doubtful"
        elif sure:
            yield at, "doubtful"
