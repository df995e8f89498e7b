"""`keyboard`: keys typed in a terminal move the device."""

import contextlib
import os
import select
import termios
import threading
import tty

from pydantic import Field

from dhve_core.errors import InputError
from dhve_core.jit import jit
from dhve_core.paths import Spec
from dhve_core.records import Record
from dhve_core.tick import Tick
from dhve_core.vectors import UNIT_X, UNIT_Y, UNIT_Z, ZERO, Vec3
from dhve_haptic_driver import channels
from dhve_haptic_driver.channels import Read, Reading
from dhve_haptic_driver.device import Capabilities, Device, Setup
from dhve_haptic_driver.devices._joy import Sticks, ease_speeds

_MOVES = dict(zip("wsadrf", (UNIT_X, -UNIT_X, UNIT_Y, -UNIT_Y, UNIT_Z, -UNIT_Z), strict=True))
_TURNS = dict(zip("ouikjl", _MOVES.values(), strict=True))
_ALIASES = {
    **{
        f"\x1b{lead}{arrow}": key
        for lead in "[O"
        for arrow, key in zip("ABDC", "wsad", strict=True)
    },
    "\x1b[5~": "r",
    "\x1b[6~": "f",
    " ": "1",
}
_BUTTONS = "123456789"
_HELP = "w s a d r f or the arrows move, i k j l u o turn, space and 1-9 toggle the buttons"
_WAKE_S = 0.05


class KeyboardOptions(Spec):
    """The `device_options` of `keyboard`."""

    terminal: str = "/dev/tty"
    speed: float = Field(default=0.05, gt=0, le=10)
    angular_speed: float = Field(default=1.0, gt=0, le=100)
    hold: float = Field(default=0.1, gt=0, le=10)
    """A terminal reports no releases, so each press or repeat moves for this many seconds."""


class _Keys(Record):
    typed: int
    seen: int
    linear: Vec3
    angular: Vec3
    buttons: int
    hold: float
    sticks: Sticks


@jit
def _read(keys: _Keys, tick: Tick, reading: Reading) -> None:
    if keys.typed != keys.seen:
        keys.seen, keys.sticks.until = keys.typed, tick.time + keys.hold
        keys.sticks.linear, keys.sticks.angular = keys.linear, keys.angular
    for index in range(len(reading.buttons)):
        reading.buttons[index] = keys.buttons >> index & 1
    ease_speeds(keys.sticks, tick, reading)


class Keyboard(Device):
    """Reads the terminal on a thread of its own, and leaves it as it found it."""

    def build(self, setup: Setup) -> None:
        self._options, self._log = setup.options(KeyboardOptions), setup.node.log
        self.state = _Keys(hold=self._options.hold)
        self.capabilities = Capabilities(
            "keyboard",
            inputs=channels.LINEAR_VELOCITY | channels.ANGULAR_VELOCITY,
            buttons=len(_BUTTONS),
        )
        self.read = Read(_read, self.state)
        self._cleanup = contextlib.ExitStack()

    def open(self) -> None:
        with contextlib.ExitStack() as cleanup:
            try:
                terminal = os.open(
                    self._options.terminal, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK
                )
                cleanup.callback(os.close, terminal)
                settings = termios.tcgetattr(terminal)
                cleanup.callback(self._restore, terminal, settings)
                tty.setcbreak(terminal)
            except (OSError, termios.error):
                raise InputError(
                    f"the keyboard finds no terminal at {self._options.terminal}; start it from "
                    "one, or name one with device_options:='{terminal: /dev/pts/N}'"
                ) from None
            closing = threading.Event()
            listener = threading.Thread(target=self._listen, args=(terminal, closing), daemon=True)
            listener.start()
            cleanup.callback(listener.join)
            cleanup.callback(closing.set)
            self._cleanup = cleanup.pop_all()
        self._log.info(_HELP)

    def close(self) -> None:
        self._cleanup.close()

    @staticmethod
    def _restore(terminal: int, settings: list[object]) -> None:
        with contextlib.suppress(termios.error):
            termios.tcsetattr(terminal, termios.TCSANOW, settings)  # type: ignore[arg-type]

    def _listen(self, terminal: int, closing: threading.Event) -> None:
        while not closing.is_set():
            if select.select([terminal], [], [], _WAKE_S)[0]:
                typed = b""
                with contextlib.suppress(OSError):
                    typed = os.read(terminal, 256)
                if typed:
                    self._press(typed.decode(errors="ignore"))
                else:
                    closing.wait(_WAKE_S)

    def _press(self, typed: str) -> None:
        for sequence, key in _ALIASES.items():
            typed = typed.replace(sequence, key)
        keys = self.state
        for key in typed.partition("\x1b")[0].lower():
            if key in _BUTTONS:
                keys.buttons ^= 1 << _BUTTONS.index(key)
            elif key in _MOVES or key in _TURNS:
                keys.linear = _MOVES.get(key, ZERO) * self._options.speed
                keys.angular = _TURNS.get(key, ZERO) * self._options.angular_speed
                keys.typed += 1
