"""Runs a container's program as a kubelet would start it, with bubblewrap in place of an image."""

import json
import os
import re
import signal
from contextlib import contextmanager
from pathlib import Path

from support import BINARIES, ROOT, running

DOCKERFILES = {"hushbeat-collector": "collector", "hushbeat": "sidecar"}


def image(name):
    """The entry point and the variables that an image's Dockerfile gives it."""
    text = (ROOT / DOCKERFILES[name] / "deploy/Dockerfile").read_text()
    entry_point = json.loads(re.search(r"^ENTRYPOINT (.*)", text, re.MULTILINE)[1])
    pairs = " ".join(re.findall(r"^ENV (.*)", text, re.MULTILINE)).split()
    return entry_point, dict(pair.split("=", 1) for pair in pairs)


class Node:
    """Keeps pods' volumes in `folder`. Every Service's name leads to loopback."""

    def __init__(self, folder, secrets, services):
        self.folder, self.secrets = folder, secrets
        (folder / "hosts").write_text(f"127.0.0.1 localhost {' '.join(services)}\n")

    def volume(self, pod, name):
        (volume,) = (volume for volume in pod["volumes"] if volume["name"] == name)
        folder = self.folder / name
        folder.mkdir(exist_ok=True)
        if "secret" in volume:
            for key, value in self.secrets[volume["secret"]["secretName"]].items():
                (folder / key).write_text(value)
        return folder

    def value(self, variable):
        if "value" in variable:
            return variable["value"]
        reference = variable["valueFrom"]["secretKeyRef"]
        return self.secrets[reference["name"]][reference["key"]]

    @contextmanager
    def run(self, pod, container):
        entry_point, variables = image(container["image"])
        variables |= {variable["name"]: self.value(variable) for variable in container["env"]}
        security = pod["securityContext"] | container["securityContext"]
        assert security["readOnlyRootFilesystem"]

        flags = ["--unshare-user", "--uid", str(security["runAsUser"]), "--cap-drop", "ALL"]
        flags += ["--unshare-pid", "--as-pid-1", "--die-with-parent", "--clearenv"]
        flags += [
            "--proc",
            "/proc",
            "--dev",
            "/dev",
            "--ro-bind",
            self.folder / "hosts",
            "/etc/hosts",
        ]
        flags += ["--ro-bind", "/lib", "/lib", "--ro-bind-try", "/lib64", "/lib64"]
        flags += ["--ro-bind", BINARIES / Path(entry_point[0]).name, entry_point[0]]
        for name, value in variables.items():
            flags += ["--setenv", name, value]
        for mount in container["volumeMounts"]:
            bind = "--ro-bind" if mount.get("readOnly") else "--bind"
            flags += [bind, self.volume(pod, mount["name"]), mount["mountPath"]]
        flags += ["--remount-ro", "/"]
        with running("bwrap", *flags, *entry_point, *container["args"]) as sandbox:
            yield sandbox


def terminate(sandbox):
    """Sends SIGTERM to the sandbox's first process, and returns its exit code."""
    children = Path(f"/proc/{sandbox.pid}/task/{sandbox.pid}/children").read_text()
    os.kill(int(children), signal.SIGTERM)
    return sandbox.wait(timeout=30)
