"""The `curlimages/curl` image, rebuilt from real BusyBox and real curl with bubblewrap."""

import subprocess
from fnmatch import fnmatch
from pathlib import Path

from tests.programs import program

IMAGE = "*curlimages/curl[:@]*"

_LIBRARIES = ("/lib", "/lib64", "/usr/lib", "/usr/lib64")


class Sandbox:
    def __init__(self, network, folder):
        self._network = network
        self._bwrap = program("bwrap")
        self._curl = Path(program("curl")).resolve()
        self._busybox = program("busybox")
        self._prefixes = {IMAGE: self._curl.parents[1]}
        self._bin = folder / "bin"
        self._bin.mkdir(parents=True)
        (self._bin / "curl").symlink_to(self._curl)
        for applet in subprocess.check_output([self._busybox, "--list"], text=True).split():
            (self._bin / applet).symlink_to("/.lab/busybox")

    def add(self, image, prefix):
        """Run another image too, with the programs that are installed under `prefix`."""
        self._prefixes[image] = prefix

    def runs(self, image):
        return any(fnmatch(image, pattern) for pattern in self._prefixes)

    def start(self, argv, env, security, mounts, hosts_file, log):
        """Start a container. `mounts` holds (source, mount path, writable)."""
        options = [
            *("--die-with-parent", "--new-session", "--unshare-user", "--unshare-pid", "--cap-drop", "ALL"),
            *("--uid", security.get("runAsUser", 100), "--gid", security.get("runAsGroup", 0)),
            *("--proc", "/proc", "--dev", "/dev", "--dir", "/tmp", "--chdir", "/"),
            *(word for folder in _LIBRARIES for word in ("--ro-bind-try", folder, folder)),
            *("--ro-bind", self._bin, "/bin", "--ro-bind", self._busybox, "/.lab/busybox"),
            *("--ro-bind", self._curl, self._curl),
            *("--ro-bind-try", self._curl.parents[1] / "lib", self._curl.parents[1] / "lib"),
            # The file is replaced as Services come and go, so it is the folder that is mounted.
            *("--ro-bind", hosts_file.parent, "/.lab/hosts"),
            *("--symlink", f"/.lab/hosts/{hosts_file.name}", "/etc/hosts", "--clearenv"),
        ]
        added = [prefix for image, prefix in self._prefixes.items() if image != IMAGE]
        options += [word for prefix in added for word in ("--ro-bind", prefix, prefix)]
        path = ":".join(["/bin", *(str(prefix / "bin") for prefix in added)])
        for name, value in ({"PATH": path, "HOME": "/"} | env).items():
            options += ["--setenv", name, value]
        for source, path, writable in mounts:
            options += ["--bind" if writable else "--ro-bind", source, path]
        if security.get("readOnlyRootFilesystem"):
            options += ["--remount-ro", "/"]
        with log.open("w") as output:
            return subprocess.Popen(
                self._network.inside(self._bwrap, *options, "--", *argv),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
