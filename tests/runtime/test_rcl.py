"""What the tick assumes of `rcl`, against the headers of the ROS that is installed."""

import shutil
import subprocess
from pathlib import Path

import pytest
from ament_index_python import get_package_prefix

from dhve_core.memory import address_of, peek
from dhve_runtime.realtime import _rcl

MESSAGE = {
    "buffer": "buffer",
    "length": "buffer_length",
    "capacity": "buffer_capacity",
    "allocate": "allocator.allocate",
    "allocator_state": "allocator.state",
}
INFO = {"writer_high": "publisher_gid.data[0]", "writer_low": "publisher_gid.data[8]"}


def offset(record_class, field):
    record = record_class(**{field: 1})
    return next(at for at in range(0, 256, 8) if peek(address_of(record) + at, 8))


def test_layouts_and_return_codes_are_those_of_the_headers():
    include = Path(get_package_prefix("rcl"), "include")
    if not (shutil.which("cc") and (include / "rcl").is_dir()):
        pytest.skip("needs a C compiler and rcl's headers")
    claims = [
        f"RCL_RET_OK == {_rcl._OK}",
        f"RCL_RET_SUBSCRIPTION_TAKE_FAILED == {_rcl._NOTHING_TO_TAKE}",
        "sizeof(rcl_ret_t) == 4",
        "sizeof(rcutils_allocator_t) == 5 * sizeof(void *)",
    ]
    for c_type, record, members, last in (
        ("rcl_serialized_message_t", _rcl.SerializedMessage, MESSAGE, "allocator_state"),
        ("rmw_message_info_t", _rcl._MessageInfo, INFO, "spare_2"),
    ):
        claims.append(f"sizeof({c_type}) <= {offset(record, last) + 8}")
        claims += [f"offsetof({c_type}, {c}) == {offset(record, f)}" for f, c in members.items()]
    source = "#include <stddef.h>\n#include <rcl/types.h>\n"
    source += "".join(f'_Static_assert({claim}, "{claim}");\n' for claim in claims)
    folders = [f"-I{folder}" for folder in include.glob("r*")]
    command = ["cc", "-fsyntax-only", *folders, "-x", "c", "-"]
    done = subprocess.run(command, input=source, text=True, capture_output=True, check=False)
    assert done.returncode == 0, done.stderr
