"""Several machines on one. Each has its own address, name, processes and disk, and sees none of the driver's files.

python -m tests.cluster.machines COMMAND...  runs a command where it may start them.
"""

import contextlib
import os
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

# Only these machines can be reached from there, and nothing outlives the command.
_ISOLATED = "unshare --map-root-user --net --uts --pid --fork --kill-child --mount-proc"
_PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"

ADDRESSES = {"driver": "10.0.0.1", "master": "10.0.0.2", "worker1": "10.0.0.3", "worker2": "10.0.0.4"}
USERS = {"root": 0, "hdfs": 901, "yarn": 902, "alice": 1001}
_SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib64", "/etc"]


def _shell(script):
    subprocess.run(["sh", "-ec", script], check=True, env={"PATH": _PATH})


def set_up_network(folder):
    """Make this process the driver, on a switch of its own."""
    interfaces = [name for _, name in socket.if_nameindex() if not name.startswith(("sit", "tunl", "ip6tnl"))]
    if socket.gethostname() == "driver" and "switch" in interfaces:
        return  # an earlier cluster has left it
    assert interfaces == ["lo"], "Hadoop listens on every interface; run `make test-hadoop`, which isolates it"
    hosts = {"localhost": "127.0.0.1"} | ADDRESSES
    (folder / "hosts").write_text("".join(f"{address} {name}\n" for name, address in hosts.items()))
    (folder / "passwd").write_text("".join(f"{name}:x:{uid}:{uid}::/home:/bin/sh\n" for name, uid in USERS.items()))
    (folder / "group").write_text("".join(f"{name}:x:{uid}:\n" for name, uid in USERS.items()))
    socket.sethostname("driver")
    _shell(f"""
        for name in hosts passwd group; do mount --bind {shlex.quote(str(folder))}/$name /etc/$name; done
        ip link set lo up
        ip link add name switch up type bridge
        ip address add {ADDRESSES["driver"]}/24 dev switch
    """)


class Machine:
    def __init__(self, name, disk):
        self.name, self.disk = name, disk

    @contextlib.contextmanager
    def running(self, software, daemons, environment):
        """`software` are folders that it has too, read-only. `daemons` gives each one's user and command by name."""
        shared = [str(folder) for folder in [*_SYSTEM, *software] if Path(folder).exists()]
        for folder in ["/tmp", "/home", "/proc", "/dev", "/sys", "/var/log", *shared]:
            (self.disk / folder.lstrip("/")).mkdir(parents=True, exist_ok=True)
        boot = [
            "echo && read connected",
            f"hostname {self.name}",
            f"ip link set lo up && ip link set eth0 up && ip address add {ADDRESSES[self.name]}/24 dev eth0",
            "mount -t proc proc proc && mount --rbind /dev dev && mount --rbind /sys sys",
            "mount --bind -o ro home home",  # YARN gives it to containers as their home
            *(shlex.join(["mount", "--rbind", "-o", "ro", folder, f".{folder}"]) for folder in shared),
        ]
        for name, (user, command) in daemons.items():
            as_user = ["unshare", f"--map-user={user}", f"--map-group={user}", f"--root={self.disk}"]
            boot.append(f"{shlex.join(map(str, [*as_user, *command]))} >var/log/{name} 2>&1 &")
        start = ["unshare", "--net", "--uts", "--mount", "--pid", "--fork", "--kill-child"]
        with subprocess.Popen(
            [*start, "sh", "-ec", "\n".join([*boot, "wait"])],
            cwd=self.disk,
            env=environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        ) as self.process:
            try:
                self.process.stdout.readline()
                # The kernel removes a dead machine's link only once its last connection has timed out.
                _shell(f"""
                    ip link delete {self.name} 2>/dev/null || true
                    ip neighbour flush dev switch
                    ip link add name {self.name} up master switch type veth peer name eth0 netns {self.process.pid}
                """)
                self.process.stdin.write(b"\n")
                self.process.stdin.flush()
                yield self
            finally:
                self.kill()

    def kill(self):
        """All its processes die, and its address goes with them."""
        self.process.kill()

    def log(self, daemon):
        path = self.disk / "var" / "log" / daemon
        return path.read_text() if path.exists() else ""

    def runs(self, pid):
        return os.readlink(f"/proc/{pid}/ns/net") == os.readlink(f"/proc/{self.process.pid}/ns/net")


if __name__ == "__main__":
    if not all(shutil.which(program, path=_PATH) for program in ("ip", "socat")):
        sys.exit("The test cluster needs ip and socat: apt install iproute2 socat")
    os.execvp("unshare", [*_ISOLATED.split(), *sys.argv[1:]])
