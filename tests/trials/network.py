"""Hosts on a bridge with no route out. Each has its own network, processes, name, /tmp and HOME.

A host's processes live in its PID namespace, so they end with it, and it ends with this process.
"""

import os
import re
import shlex
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from tests.workers.cluster.nodes import ROOT
from tests.workers.cluster.watching import GIVE_UP_SECONDS, children, command_line, eventually

ADDRESSES = {name: f"10.77.0.{n}" for n, name in enumerate(["head", "one", "two", "laptop"], 1)}
_NAMESPACES = "--net --mount --uts --ipc --pid --fork --kill-child --mount-proc"
_ENVIRONMENT = {
    "PATH": f"{Path(sys.executable).parent}:/usr/sbin:/usr/bin:/sbin:/bin",
    "HOME": "/tmp/home",
    "LANG": "C.UTF-8",
    "RAY_OVERRIDE_RESOURCES": '{"CPU": 1, "TPU": 0}',  # The hosts share this machine's few cores.
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "",
    "PIP_NO_INDEX": "1",
}


class Host:
    """`disk` is its /tmp, and outlasts a crash. All hosts share /tmp/shared.

    `profile` runs before each command.
    """

    def __init__(self, name, disk):
        self.name, self.disk, self.profile = name, disk, ""
        self.home = disk / "home"
        for folder in self.home, disk / "shared", disk.parent / "shared":
            folder.mkdir(parents=True, exist_ok=True)
        (disk / "hosts").write_text(
            "127.0.0.1 localhost\n" + "".join(f"{ip} {name}\n" for name, ip in ADDRESSES.items())
        )
        (disk / "nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files\n")
        (disk / "resolv.conf").write_text("nameserver 127.0.0.1\n")
        self.boot()

    def boot(self):
        steps = [f"hostname {self.name}", "ip link set lo up", "mount -t tmpfs none /dev/shm"]
        for file in "hosts", "nsswitch.conf", "resolv.conf":
            steps.append(f"mount --bind {self.disk}/{file} /etc/{file}")
        for folder in ROOT, Path(sys.prefix):  # The install stays in sight, even if it is in /tmp.
            if folder.is_relative_to("/tmp"):
                (inside := self.disk / folder.relative_to("/tmp")).mkdir(
                    parents=True, exist_ok=True
                )
                steps.append(shlex.join(["mount", "--bind", str(folder), str(inside)]))
        steps.append(f"mount --bind {self.disk.parent}/shared {self.disk}/shared")
        steps += [f"mount --rbind {self.disk} /tmp", "echo up", "cat", "true"]
        self._process = subprocess.Popen(
            ["unshare", *_NAMESPACES.split(), "sh", "-ec", "\n".join(steps)],
            env=_ENVIRONMENT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        assert self._process.stdout.readline() == b"up\n"
        (self.pid,) = children(self._process.pid)

    def crash(self):
        """When its first process ends, the kernel kills all the others."""
        if self._process.poll() is None:
            self._process.communicate()

    def start(self, script, **options):
        command = ["bash", "-ec", f"cd\n{self.profile}\n{script}"]
        enter = ["nsenter", "--all", "--target", str(self.pid)]
        return subprocess.Popen(
            [*enter, *command], env=_ENVIRONMENT, stdin=subprocess.DEVNULL, **options
        )

    def attempt(self, script, seconds=3 * GIVE_UP_SECONDS):
        """Its status, output and errors. They go to files, since a daemon would hold a pipe."""
        with open(self.disk / "out", "w+") as out, open(self.disk / "errors", "w+") as errors:
            status = self.start(script, stdout=out, stderr=errors).wait(seconds)
            return status, Path(out.name).read_text(), Path(errors.name).read_text()

    def run(self, script):
        status, out, errors = self.attempt(script)
        assert status == 0, out + errors
        return out

    def processes(self):
        """By their ids outside the host."""
        space, found = os.readlink(f"/proc/{self.pid}/ns/pid"), []
        for pid in filter(str.isdecimal, os.listdir("/proc")):
            with suppress(OSError):
                found += [int(pid)] if os.readlink(f"/proc/{pid}/ns/pid") == space else []
        return found

    def largest_process(self):
        """The most bytes that any living process has held."""
        peaks = [0]
        for pid in self.processes():
            with suppress(OSError):
                status = Path(f"/proc/{pid}/status").read_text()
                peaks += map(int, re.findall(r"VmHWM:\s*(\d+)", status))
        return 1024 * max(peaks)

    def has_worker(self):
        return any(" ".join(command_line(p)).startswith("ray::Actor") for p in self.processes())


class Network:
    def __init__(self, folder):
        self.shared = folder / "shared"
        self._switch = Host("switch", folder / "switch")
        self._switch.run("ip link add lan up type bridge")
        self.hosts = {name: Host(name, folder / name) for name in ADDRESSES}
        for host in self.hosts.values():
            self._plug_in(host)

    def _plug_in(self, host):
        """Each host keeps its hardware address, as a real one does when it starts again."""
        ip, port = ADDRESSES[host.name], f"to-{host.name}"
        eventually(lambda: self._switch.attempt(f"ip link show {port}")[0])
        ends = f"{port} netns {self._switch.pid} type veth peer name eth0 netns {host.pid}"
        subprocess.run(
            f"nsenter --net -t {self._switch.pid} ip link add {ends}".split(), check=True
        )
        self._switch.run(f"ip link set {port} master lan up")
        host.run(
            f"ip link set eth0 address 02:00:00:00:00:0{ip[-1]} up; ip addr add {ip}/24 dev eth0"
        )

    def restart(self, host):
        host.crash()
        self._switch.attempt(f"ip link delete to-{host.name}")
        host.boot()
        self._plug_in(host)

    def cut_off(self, host):
        """Its packets vanish, and it is not told."""
        self._switch.run(f"ip link set to-{host.name} nomaster")

    def reconnect(self, host):
        self._switch.run(f"ip link set to-{host.name} master lan")

    def delay(self, host, milliseconds, jitter):
        """In each direction, until `reconnect`. Not every kernel has netem, so this uses VDE."""
        name = host.name
        self._switch.run(f"""
            ip link add slow-{name} up type bridge
            for tap in a b; do ip tuntap add $tap-{name} mode tap; done
            ip link set a-{name} master slow-{name} up
            ip link set b-{name} master lan up
            vde_switch --daemon --hub --tap a-{name} --sock /tmp/{name}
            setsid -f sh -c 'sleep infinity |
                wirefilter -v /tmp/{name}:tap://b-{name} -d {milliseconds}+{jitter}'
            ip link set to-{name} master slow-{name}
        """)

    def close(self):
        for host in [*self.hosts.values(), self._switch]:
            host.crash()
