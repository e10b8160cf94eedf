"""A real systemd and journald that see only namespaces and a cgroup of their own.

It is a user manager run by root, so it can apply User= and the sandbox. Unlike the system's
manager, it sets nothing that belongs to the whole computer.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

from tests.support.helpers import until
from tests.support.needs import need

PROGRAMS = Path("/lib/systemd")

_UNSHARE = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc", "--net", "--cgroup"]
_UNSHARE += ["--ipc", "--uts"]
_ENVIRONMENT = {
    "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
    "XDG_RUNTIME_DIR": "/run/manager",
    # Where a user manager puts StateDirectory= depends on its version.
    "XDG_CONFIG_HOME": "/var/lib",
    "XDG_STATE_HOME": "/var/lib",
    "XDG_CACHE_HOME": "/var/cache",
    "SYSTEMD_UNIT_PATH": "/etc/systemd/system",
}
_BOOT = """
mount -t tmpfs -o mode=755 none /run
mount -t tmpfs none /var/log
mount -t tmpfs none /dev/shm
mount -t tmpfs none /sys/fs/cgroup
mount -t cgroup2 none /sys/fs/cgroup
mount -t overlay -o "lowerdir=$1/etc:/etc" none /etc
mount -t overlay -o "lowerdir=$1/opt:/opt" none /opt # the interpreter may be there
for folder in /etc/systemd/system /var/lib /var/cache; do
    mount --bind "$1$folder" $folder
done
ip link set lo up
mkdir -p /run/systemd/system /run/systemd/journald.conf.d /run/manager
ln -s /run/manager/systemd/inaccessible /run/systemd/inaccessible
printf '[Journal]\\nReadKMsg=no\\nAudit=\\nForwardToWall=no\\n' >/run/systemd/journald.conf.d/a.conf
/lib/systemd/systemd-journald &
until [ -S /run/systemd/journal/stdout ]; do sleep 0.05; done
/lib/systemd/systemd --user --unit=basic.target --log-target=journal &
wait
"""


class Systemd:
    def __init__(self, first_pid):
        self._enter = ["nsenter", f"--target={first_pid}", "--mount", "--pid", "--net", "--cgroup"]

    def run(self, *command):
        words = [*self._enter, *map(str, command)]
        return subprocess.run(words, capture_output=True, text=True, env=_ENVIRONMENT, timeout=180)

    def control(self, *arguments):
        done = self.run("systemctl", "--user", *arguments)
        assert done.returncode == 0, done.stderr + self.run("journalctl", "-n", 60).stdout
        return done.stdout.strip()

    def show(self, unit, name):
        return self.control("show", "--value", "--property", name, unit)

    def entries(self, *matches):
        lines = self.run("journalctl", "--all", "--output=json", *matches).stdout.splitlines()
        return [json.loads(line) for line in lines]


def need_namespaces():
    need((PROGRAMS / "systemd").exists() and shutil.which("ip"), "run tools/peers-setup")
    allowed = os.getuid() == 0 and not subprocess.run([*_UNSHARE, "true"]).returncode
    need(allowed and _cgroup(), "a private systemd needs root, namespaces and cgroup v2")


@contextmanager
def private_systemd(root):
    """Runs the units of an installation made with `deploy/install --root`."""
    for target in "basic", "shutdown":
        (root / f"etc/systemd/system/{target}.target").write_text("[Unit]\nDefaultDependencies=no")
    (root / "etc/machine-id").write_text(os.urandom(16).hex() + "\n")
    (root / "var/cache").mkdir(exist_ok=True)
    (root / "opt/panel-inspector").mkdir(parents=True)
    (root / "opt/panel-inspector/venv").symlink_to(sys.prefix)
    with ExitStack() as stack:
        leaf = Path(tempfile.mkdtemp(prefix="inspector-test-", dir=_cgroup()))
        stack.callback(_remove_cgroup, leaf)
        leaf.chmod(0o755)
        join = ["sh", "-ec", 'echo $$ >"$0/cgroup.procs"; exec "$@"', leaf]
        # With the test's own death, however it comes, so that nothing is left running.
        tied = ["setpriv", "--pdeathsig", "KILL"]
        boot = subprocess.Popen(
            [*join, *tied, *_UNSHARE, "sh", "-ec", _BOOT, "boot", root], env=_ENVIRONMENT
        )
        stack.callback(boot.wait)
        stack.callback(boot.kill)
        (first,) = until(psutil.Process(boot.pid).children, 10)
        sockets = Path(f"/proc/{first.pid}/root/run/manager/systemd")
        until(lambda: (sockets / "private").exists() and (sockets / "notify").exists(), 20)
        (sockets / "notify").chmod(0o777)  # as the system's manager has it, for other users
        yield Systemd(first.pid)


def _cgroup():
    """The folder of this process's own cgroup, if a leaf can be made in it."""
    mounts = [each.mountpoint for each in psutil.disk_partitions(True) if each.fstype == "cgroup2"]
    own = Path("/proc/self/cgroup").read_text().partition("0::")[2].strip()
    return Path(mounts[0] + own) if mounts and os.access(mounts[0] + own, os.W_OK) else None


def _remove_cgroup(leaf):
    until(lambda: "populated 0" in (leaf / "cgroup.events").read_text(), 20)
    for folder, _, _ in os.walk(leaf, topdown=False):
        Path(folder).rmdir()
