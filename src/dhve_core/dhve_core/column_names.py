"""The words and the unit in a column's name, however they are spelt."""

import re
import unicodedata

SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254}

_SECOND = ("s", "sec", "secs", "second", "seconds")
_METRE = ("m", "meter", "meters", "metre", "metres")
_PREFIXES = {"": ("",), "m": ("m", "milli"), "u": ("u", "μ", "micro"), "n": ("n", "nano")}
UNITS = {
    **{p + s: f"{short}s" for short, each in _PREFIXES.items() for p in each for s in _SECOND},
    **{p + m: f"{p[:1]}m" for p in ("", "c", "centi", "m", "milli") for m in _METRE},
    **dict.fromkeys(("in", "inch", "inches"), "in"),
    **dict.fromkeys(("rad", "radian", "radians"), "rad"),
    **dict.fromkeys(("deg", "degree", "degrees"), "deg"),
}
"""Each spelling of a unit, and its symbol."""


def words(name: str) -> list[str]:
    """Split at marks and at camel case, into lower case."""
    name = unicodedata.normalize("NFKC", name).replace("°", " deg")
    found = []
    for word in re.findall(r"[^\W_]+", re.sub(r"(?i)(milli|micro|nano)[\W_]*s", r"\1s", name)):
        is_unit = word.casefold() in UNITS
        found += [word] if is_unit else re.split(r"(?<=[a-z\d])(?=[A-Zμ])", word)
    return [word.casefold() for word in found]


def words_and_unit(name: str) -> tuple[list[str], str]:
    """Return the words besides the unit, and its symbol or "". A unit alone is also the name."""
    found = words(name)
    # Before the end, these are more likely words or axes.
    places = [at for at, word in enumerate(found[:-1]) if word in UNITS and len(word) > 1]
    places = [at for at in places if found[at] != "in" and not (at == 0 and "second" in found[0])]
    places += [len(found) - 1] if found and found[-1] in UNITS else []
    if not places or re.search(r"(?i)\b(c?m|mm|rad|deg)(/s|[ _]s\^)", name.replace("_", " ")):
        return found, ""
    before, unit, after = found[: places[-1]], found[places[-1]], found[places[-1] + 1 :]
    return [*(before[:-1] if before[-1:] == ["in"] else before), *after] or found, UNITS[unit]
