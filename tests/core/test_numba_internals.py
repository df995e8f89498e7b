"""What DHVE assumes of numba's private parts. If a new numba fails here, keep the cap."""

import re

import numba
from packaging.requirements import Requirement
from packaging.version import Version

from dhve_build import layout
from dhve_core._native import numba_internals
from dhve_core.jit import jit


def test_numba_is_capped_at_the_release_that_is_tested():
    wanted = next(r for r in map(Requirement, layout.requirements("python")) if r.name == "numba")
    tested = Version(numba.__version__)
    assert tested in wanted.specifier
    assert f"{tested.major}.{tested.minor + 1}" not in wanted.specifier


def test_one_module_reaches_into_numba():
    # cgutils is part of numba's documented low-level extension API.
    private = re.compile(r"numba\.core(?! import cgutils$)|numba\.(np|cpython|misc)\b", re.M)
    files = layout.ROOT.glob("src/*/dhve_*/**/*.py")
    users = [file.name for file in files if private.search(file.read_text(encoding="utf-8"))]
    assert users == ["numba_internals.py"]


def test_what_a_kernel_overrides_is_still_there_to_override():
    for name in ("compile", "get_call_template"):
        assert hasattr(numba_internals.Kernel.__base__, name)
    assert {"load_overload", "save_overload"} <= vars(numba_internals.NullCache).keys()


def test_constant_arguments_share_one_compiled_copy():
    inner = jit(lambda x: x + 1)
    assert jit(lambda: inner(1) + inner(2))() == 5
    assert len(inner.signatures) == 1


def test_the_statuses_of_the_calling_convention():
    from numba.core import callconv

    assert callconv.RETCODE_OK.constant == numba_internals.RETURNED
    assert callconv.RETCODE_EXC.constant == numba_internals.PYTHON_RAISED
