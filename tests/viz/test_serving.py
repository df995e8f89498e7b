"""The page's server, against bare sockets."""

import contextlib
import json
import socket

import msgspec
import pytest
import trimesh
import viser
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from dhve_core.errors import InputError
from dhve_viz.preview import open_preview
from support.cli import started
from support.viewing import watched


def client(url, **options):
    protocols = [f"viser-v{viser.__version__}"]
    address = url.replace("http", "ws")
    return connect(address, subprotocols=protocols, max_size=None, proxy=None, **options)


def look(connection):
    """A tab counts as open once it has told where its camera is."""
    camera = {"wxyz": (1, 0, 0, 0), "position": (1, 1, 1), "look_at": (0, 0, 0), "fov": 1}
    lens = {"near": 0.1, "far": 9, "image_height": 9, "image_width": 9, "up_direction": (0, 0, 1)}
    connection.send(msgspec.msgpack.encode({"type": "ViewerCameraMessage", **camera, **lens}))


def received(connection):
    count = 0
    with contextlib.suppress(TimeoutError):
        while True:
            count += len(connection.recv(timeout=0.02))
    return count


def test_a_mesh_is_sent_once_however_it_moves(tmp_path):
    ball = trimesh.creation.icosphere(5, 0.02)
    ball.export(tmp_path / "ball.ply")
    (tmp_path / "s.yaml").write_text(
        "gravity: [0, 0, 0]\nbodies:\n"
        "- {name: a, shape: {type: sphere, radius: 0.02}, linear_velocity: [0.05, 0, 0],\n"
        "   position: [0.1, 0, 0], display: {type: mesh, file: ball.ply, units: m}}\n"
    )
    mesh_bytes, counts = 12 * (len(ball.faces) + len(ball.vertices)), []
    with watched("single", scene=tmp_path / "s.yaml", viewer="web") as run, client(run.url) as tab:
        look(tab)
        run.until(lambda: counts.append(received(tab)) or sum(counts) > mesh_bytes, 0.1, 60)
        start = run.position("bodies")[0]
        for _ in range(10):
            run.run(0.2)
            counts.append(received(tab))
    assert run.position("bodies")[0] > start + 0.09
    assert sum(counts) < 1.5 * mesh_bytes


def test_a_busy_port_is_one_line_and_the_usual_one_gives_way():
    with open_preview("pursuit") as first:
        host, port = first.url.removeprefix("http://").split(":")
        assert host == "127.0.0.1"
        with pytest.raises(InputError, match=f"port {port}: .*give another as viewer.port:="):
            watched("single", viewer="web", **{"viewer.port": port}).__enter__()
        with watched("single", viewer="web") as run:
            assert run.url != first.url


def test_a_page_from_elsewhere_is_turned_away():
    with (
        open_preview("pursuit") as preview,
        client(preview.url, origin="http://localhost:1") as tab,
        pytest.raises(ConnectionClosed, match="own address"),
    ):
        list(iter(lambda: tab.recv(timeout=60), None))


def test_the_demo_prints_its_address_and_outlives_a_stalled_browser(domain):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    with started("demo", f"viewer.port:={port}", "--duration", 2, "--json", "-") as demo:
        line = next(line for line in demo.stderr if "http://" in line)
        assert f"http://127.0.0.1:{port}" in line
        with client(f"http://127.0.0.1:{port}", max_queue=1, close_timeout=0) as stalled:
            look(stalled)
            output, errors = demo.communicate(timeout=200)
    assert (demo.returncode, "Traceback" in errors) == (0, False), errors
    summary = json.loads(output)
    assert "viewer" not in summary["loops"]
    assert summary["users"]["user1"]["force_max_n"] > 0
