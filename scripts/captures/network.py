"""Two network namespaces of our own, joined by a link that delays, reorders and loses packets."""

import ctypes
import fcntl
import heapq
import os
import random
import select
import signal
import struct
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

NAME = "mcp.example.test"
CLIENT, SERVER = "192.0.2.10", "192.0.2.20"
CLONE_NEWNET, TUNSETIFF, TUN_WITHOUT_HEADER = 0x40000000, 0x400454CA, 0x1001


class Host:
    """It lasts as long as the stack, and leaves nothing on the machine."""

    def __init__(self, stack: ExitStack, address: str, folder: Path) -> None:
        self.stack, self.folder = stack, folder
        (folder / "hosts").write_text(f"127.0.0.1 localhost\n{SERVER} {NAME}\n")
        script = 'mount --bind "$0" /etc/hosts && echo ready && exec cat'
        command = ["unshare", "--net", "--mount", "sh", "-c", script, str(folder / "hosts")]
        self.holder = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        assert self.holder.stdout and self.holder.stdout.readline(), "making a namespace needs root"
        with ThreadPoolExecutor() as thread:
            self.tun = thread.submit(self.open_tun).result()
        for setting in ["link set lo up", f"address add {address}/24 dev wire", "link set wire up"]:
            self.run("ip", *setting.split())

    def open_tun(self) -> int:
        """Moves the calling thread into the namespace."""
        with open(f"/proc/{self.holder.pid}/ns/net") as namespace:
            assert ctypes.CDLL(None).setns(namespace.fileno(), CLONE_NEWNET) == 0
        tun = os.open("/dev/net/tun", os.O_RDWR)
        fcntl.ioctl(tun, TUNSETIFF, struct.pack("16sH22x", b"wire", TUN_WITHOUT_HEADER))
        return tun

    def inside(self, *command: object) -> list[str]:
        return [
            "nsenter",
            f"--target={self.holder.pid}",
            "--net",
            "--mount",
            "-W",
            str(self.folder),
            *map(str, command),
        ]

    def run(self, *command: object, **options: Any) -> None:
        subprocess.run(self.inside(*command), check=True, timeout=120, **options)

    def start(self, *command: object, **options: Any) -> subprocess.Popen[bytes]:
        process = subprocess.Popen(self.inside(*command), start_new_session=True, **options)
        self.stack.callback(stop, process)
        return process


def stop(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class Link:
    """Its one-way delay and jitter, in seconds, and its share of lost packets may be set at any time."""

    def __init__(self, a: Host, b: Host) -> None:
        self.delay = self.jitter = self.loss = 0.0
        threading.Thread(target=self.carry, args=({a.tun: b.tun, b.tun: a.tun},), daemon=True).start()

    def carry(self, other: dict[int, int]) -> None:
        flying: list[tuple[float, int, bytes]] = []
        while True:
            wait = max(flying[0][0] - time.monotonic(), 0) if flying else None
            for tun in select.select(list(other), [], [], wait)[0]:
                packet = os.read(tun, 65536)
                if random.random() >= self.loss:
                    heapq.heappush(
                        flying, (time.monotonic() + self.delay + random.random() * self.jitter, other[tun], packet)
                    )
            while flying and flying[0][0] <= time.monotonic():
                os.write(*heapq.heappop(flying)[1:])
