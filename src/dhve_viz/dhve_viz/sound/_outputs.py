"""Where 16-bit stereo frames go: a WAV file, or a sound card through ALSA. Both raise `OSError`."""

import contextlib
import ctypes
import errno
import itertools
import os
import wave
from pathlib import Path

import numpy as np

from dhve_core.errors import InputError
from dhve_viz.sound._voices import RATE

_LARGEST_WAV_FRAMES = (2**32 - 64) // 4
_PLAYBACK, _NONBLOCK, _S16_LE, _INTERLEAVED = 0, 1, 2, 3
_BUFFER_US = 60_000
_INSTEAD = "write a file with sound:=FILE.wav"


def check_file(path: Path) -> None:
    if os.path.lexists(path):
        raise InputError(f"{path} exists and is never overwritten; give sound:= a new name")
    if not (os.path.isdir(path.parent) and os.access(path.parent, os.W_OK)):
        raise InputError(f"{path}: cannot write in {path.parent}; give sound:= another name")


class WavFile:
    """Its header is right after every write."""

    def __init__(self, path: Path) -> None:
        # A process that is started again goes on in a further file.
        names = (path.with_stem(f"{path.stem}_{number}") for number in itertools.count(1))
        free = next(each for each in itertools.chain([path], names) if not os.path.lexists(each))
        self._file = free.open("xb", buffering=0)
        self._wave = wave.Wave_write(self._file)
        self._wave.setparams((2, 2, RATE, 0, "NONE", ""))
        try:
            self._wave.writeframes(b"")
        except OSError:
            # Now, or it would try again when it is collected.
            with contextlib.suppress(OSError):
                self.close()
            raise

    def write(self, frames: np.ndarray) -> None:
        if self._wave.tell() + len(frames) > _LARGEST_WAV_FRAMES:
            raise OSError(errno.EFBIG, "a WAV file holds at most six hours")
        self._wave.writeframes(frames.tobytes())

    def close(self) -> None:
        with self._file:
            self._wave.close()


# ALSA would print pages of its own complaints.
_QUIET = ctypes.CFUNCTYPE(None)(lambda: None)


class SoundCard:
    """PipeWire and PulseAudio answer as ALSA's `default`."""

    def __init__(self, device: str, *, wait: bool) -> None:
        """With `wait`, the card sets the pace. Otherwise what it has no room for is dropped."""
        try:
            self._alsa = alsa = ctypes.CDLL("libasound.so.2")
        except OSError:
            raise InputError(f"no ALSA library; install libasound2, or {_INSTEAD}") from None
        alsa.snd_lib_error_set_handler(_QUIET)
        alsa.snd_pcm_writei.restype = ctypes.c_long
        self._pcm = pcm = ctypes.c_void_p()
        status = alsa.snd_pcm_open(ctypes.byref(pcm), device.encode(), _PLAYBACK, _NONBLOCK)
        if status == 0:
            alsa.snd_pcm_nonblock(pcm, int(not wait))
            if status := alsa.snd_pcm_set_params(
                pcm, _S16_LE, _INTERLEAVED, 2, RATE, 1, _BUFFER_US
            ):
                self.close()
        if status:
            raise InputError(
                f"no sound card answers as '{device}' ({os.strerror(-status)}); "
                f"name one with sound.card:=, or {_INSTEAD}"
            )

    def write(self, frames: np.ndarray) -> None:
        address, count = ctypes.c_void_p(frames.ctypes.data), ctypes.c_ulong(len(frames))
        for _ in range(2):
            status = self._alsa.snd_pcm_writei(self._pcm, address, count)
            if status >= 0 or status == -errno.EAGAIN:
                return
            if self._alsa.snd_pcm_recover(self._pcm, ctypes.c_int(status), 1):
                raise OSError(-status, os.strerror(-status))

    def close(self) -> None:
        self._alsa.snd_pcm_close(self._pcm)
