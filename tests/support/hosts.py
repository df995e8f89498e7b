"""Hosts that are network namespaces, joined to each other and to nothing else."""

import contextlib
import ctypes
import json
import shutil
import signal
import socket
import struct
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import pytest

from support.cli import COMMAND, started

_ALL_PROTOCOLS = 0x0003
_NEW_NETWORK = 0x40000000
# Each has its own shared memory too, or DDS could go round the network.
_HOLD = "mount -t tmpfs tmpfs /dev/shm && ip link set lo up && echo up && exec cat"


class Datagram(NamedTuple):
    time: float
    source: str
    destination: str
    port: int
    payload: bytes


class Host:
    def __init__(self, address, cleanup):
        self.address, self._cleanup = address, cleanup
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        holder = subprocess.Popen(["unshare", "--net", "--mount", "sh", "-c", _HOLD], **pipes)
        cleanup.enter_context(holder)
        if not holder.stdout.readline():
            pytest.skip(f"cannot make a network namespace: {holder.stderr.read().decode().strip()}")
        self.pid = holder.pid
        self._enter = ["nsenter", f"--target={self.pid}", "--net", "--mount", "--wd=."]

    def ip(self, *commands):
        text = "\n".join(commands)
        subprocess.run([*self._enter, "ip", "-batch", "-"], input=text, text=True, check=True)

    def start(self, *words, command=COMMAND, **options):
        return self._cleanup.enter_context(
            started(*words, command=[*self._enter, *command], **options)
        )

    def socket(self, *kind):
        def opened():
            with open(f"/proc/{self.pid}/ns/net") as namespace:
                assert ctypes.CDLL(None).setns(namespace.fileno(), _NEW_NETWORK) == 0
            return socket.socket(*kind)

        # A thread of its own, which ends in the namespace that it has entered.
        with ThreadPoolExecutor(1) as thread:
            return self._cleanup.enter_context(thread.submit(opened).result())

    def sniff(self, interface):
        """Return a list that grows with the UDP datagrams on a wire, in both directions."""
        wire = self.socket(socket.AF_PACKET, socket.SOCK_RAW)
        wire.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**22)
        wire.bind((interface, _ALL_PROTOCOLS))
        wire.settimeout(0.1)
        datagrams, stopping = [], threading.Event()

        def listen():
            while not stopping.is_set():
                with contextlib.suppress(OSError):
                    frame = wire.recv(65536)
                    if frame[12:14] == b"\x08\x00" and frame[23] == socket.IPPROTO_UDP:
                        source, destination, port = struct.unpack_from("!4s4s2xH", frame, 26)
                        ends = map(socket.inet_ntoa, (source, destination))
                        datagrams.append(Datagram(time.monotonic(), *ends, port, frame[42:]))

        thread = threading.Thread(target=listen)
        thread.start()
        self._cleanup.callback(thread.join)
        self._cleanup.callback(stopping.set)
        return datagrams


@contextlib.contextmanager
def network(count):
    """Yield hosts 10.77.0.1, .2, … on one switch. Each one's cable is `eth0`."""
    for tool in ("ip", "unshare", "nsenter"):
        if not shutil.which(tool):
            pytest.skip(f"network namespaces need the '{tool}' command")
    with contextlib.ExitStack() as cleanup:
        switch = Host("", cleanup)
        hosts = [Host(f"10.77.0.{number + 1}", cleanup) for number in range(count)]
        switch.ip("link add hub type bridge", "link set hub up")
        for number, host in enumerate(hosts):
            switch.ip(
                f"link add port{number} type veth peer name eth0 netns {host.pid}",
                f"link set port{number} master hub up",
            )
            host.ip(f"address add {host.address}/24 dev eth0", "link set eth0 up")
        yield hosts


def until_logged(process, text, timeout_s=400):
    lines, alarm = [], threading.Timer(timeout_s, process.kill)
    alarm.start()
    try:
        for line in process.stderr:
            if text in line:
                return
            lines.append(line)
    finally:
        alarm.cancel()
    pytest.fail(f"'{text}' was never logged:\n{''.join(lines)}")


def ended(process):
    process.send_signal(signal.SIGINT)
    output, errors = process.communicate(timeout=60)
    assert process.returncode == 0, errors
    return json.loads(output)


def site(host, user, server, *words):
    return host.start(
        "run", "site", f"user:={user}", f"server:={server.address}", *words, "--json", "-"
    )
