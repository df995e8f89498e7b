"""Build the stand-in libHD, and reach its switches."""

import ctypes
import subprocess
from pathlib import Path

import numpy as np

CALIBRATED, NEEDS_UPDATE, NEEDS_MANUAL_INPUT = 0x5000, 0x5001, 0x5002
_VECTORS = ("velocity", "angular_velocity", "joints", "gimbal")
_INTEGERS = "buttons calibration style unplugged next_error open powered in_frame frames opened"


class Device(ctypes.Structure):
    _fields_ = [
        ("transform", ctypes.c_double * 16),
        *((name, ctypes.c_double * 3) for name in _VECTORS),
        ("drift", ctypes.c_double),
        ("motors", ctypes.c_double * 3),
        ("largest_force", ctypes.c_double),
        *((name, ctypes.c_int) for name in _INTEGERS.split()),
    ]


class StandIn:
    """Once it is loaded, `libHD.so` means it in this process; `folder` is for LD_LIBRARY_PATH."""

    def __init__(self, folder):
        self.folder, path = folder, folder / "libHD.so"
        source = Path(__file__).with_name("libhd.c")
        flags = ["-shared", "-fPIC", "-pthread", "-Wl,-soname,libHD.so"]
        subprocess.run(["cc", *flags, source, "-o", path, "-lm"], check=True)
        self.library = ctypes.CDLL(str(path))
        self.devices = (Device * 3).in_dll(self.library, "standin_devices")
        self.stalled = ctypes.c_int.in_dll(self.library, "standin_stalled")
        self.no_timer = ctypes.c_int.in_dll(self.library, "standin_no_timer")
        self.period_ns = ctypes.c_int.in_dll(self.library, "standin_period_ns")
        self.model = (ctypes.c_char * 32).in_dll(self.library, "standin_model")
        self.misuse = ctypes.c_int.in_dll(self.library, "standin_misuse")
        self.log = (ctypes.c_char * 4096).in_dll(self.library, "standin_log")
        history = (ctypes.c_double * 2**17).in_dll(self.library, "standin_history")
        self.history = np.frombuffer(history).reshape(-1, 2)
