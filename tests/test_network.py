"""What reaches the network: nothing by default, and no harm done if W&B cannot be reached."""

import os
import socket
import subprocess
import sys

import pytest

from neurophone.reporting.folder import RunFolder
from neurophone.workflows.checkpoints import load_subject
from tests.runs import command, logged_to_wandb, tiny

# In a network namespace with only a loopback, the kernel counts every packet that has no route or no listener.
COUNTED = """
import fcntl, socket, struct, subprocess, sys
fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH14x", b"lo", 1))  # bring the loopback up

def attempts():
    rows = [line.split() for line in open("/proc/net/snmp")]
    counts = {a[0] + name: value for a, b in zip(rows[::2], rows[1::2]) for name, value in zip(a, b)}
    counts |= dict(line.split() for line in open("/proc/net/snmp6"))
    return sum(int(counts[name]) for name in ("Ip:OutNoRoutes", "Udp:NoPorts", "Ip6OutNoRoutes"))

subprocess.run(sys.argv[1:], check=True, stdout=sys.stderr)
print(attempts())
socket.socket().connect_ex(("192.0.2.1", 9))  # an address for documentation, which the namespace cannot reach
print(attempts())
"""


def test_a_default_run_opens_no_connection(tmp_path, tones):
    alone = ["unshare", "--map-root-user", "--net", sys.executable, "-c", COUNTED]
    if sys.platform != "linux" or subprocess.run([*alone, "true"], capture_output=True).returncode:
        pytest.skip("needs network namespaces")
    words = [word for word in tiny("wavegan", tmp_path, tones, "callbacks.encoding=null") if "wandb" not in word]
    env = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    for name in ("WANDB_ERROR_REPORTING", "WANDB_SERVICE"):  # or it would use this process's client, outside
        env.pop(name, None)
    line = [*alone, sys.executable, "-m", "neurophone", "train", "wavegan", *words]
    result = subprocess.run(line, capture_output=True, text=True, timeout=300, env=env)
    assert result.stdout.split() == ["0", "1"], result.stderr
    # Only what the model and the synthesiser made can be uploaded, never the corpus.
    sounds = [path.name for path in tmp_path.glob("wandb/offline-run-*/files/media/audio/*/*.wav")]
    assert sounds
    assert all(name.startswith(("speaker", "listener", "critic_stimulus")) for name in sounds), sounds


def test_an_unreachable_server_costs_no_run(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        env = {"WANDB_BASE_URL": f"http://127.0.0.1:{closed.getsockname()[1]}", "WANDB_INIT_TIMEOUT": "2"}
        env |= {"WANDB_API_KEY": "0" * 40, "HOME": str(tmp_path), "WANDB_SERVICE": ""}
        result = command(
            "train", "slowfast", *tiny("slowfast", tmp_path / "run"), "wandb.mode=online", env=os.environ | env
        )
    folder = RunFolder(tmp_path / "run")
    assert (result.returncode, load_subject(str(folder.path))[1]) == (1, 4), result.stderr
    assert "W&amp;B failed" in folder.report.read_text()
    assert logged_to_wandb(folder)[1]["summary"]["step"] == 4
