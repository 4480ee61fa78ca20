"""Helm and Compose, and a stand-in for the kubelet that runs a pod's command on this machine."""

import base64
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import yaml

from tests.support.kafka import CACHE
from tests.support.processes import write_files
from tests.support.waiting import require

ROOT = Path(__file__).parents[2]
CHART = ROOT / "helm"


def find(program):
    """`.ci/run` installs into the cache."""
    path = os.pathsep.join([str(CACHE / "tools/bin"), os.environ["PATH"]])
    return require(shutil.which(program, path=path), program)


def helm(*arguments, values=None):
    command = [find("helm"), *map(str, arguments), CHART, "--values", "-"]
    text = json.dumps(values or {}, ensure_ascii=False)
    return subprocess.run(command, input=text, capture_output=True, text=True)


def render(values=None, *arguments, release="hookline"):
    """Each object, by its kind and name. PyYAML reads YAML 1.1, as Kubernetes does."""
    done = helm("template", *arguments, release, values=values)
    assert done.returncode == 0, done.stderr
    found = [item for item in yaml.safe_load_all(done.stdout) if item]
    objects = {(item["kind"], item["metadata"]["name"]): item for item in found}
    assert len(objects) == len(found), "two objects have one name"
    return objects


def of_kind(objects, *kinds):
    return [item for item in objects.values() if item["kind"] in kinds]


def pod_of(workload):
    return workload["spec"]["template"]["spec"]


def container_of(workload):
    [container] = pod_of(workload)["containers"]
    return container


def expand(text, variables):
    """What Kubernetes does to arguments and to variables' values."""
    return re.sub(r"\$\$|\$\((\w+)\)", lambda m: variables.get(m[1], m[0]) if m[1] else "$", text)


def on_loopback(arguments):
    """A server's arguments with a free port of loopback, and the port that they named."""
    *command, host_option, host, port_option, port = arguments
    assert (host_option, host, port_option) == ("--host", "0.0.0.0", "--port")
    return [*command, "--host", "127.0.0.1", "--port", "0"], int(port)


class Kubelet:
    """`secrets` and `config_maps` are those that exist before the install."""

    def __init__(self, folder, objects, secrets, config_maps):
        self._folder, self._secrets = folder, secrets
        self._config_maps = config_maps | {
            item["metadata"]["name"]: {
                key: base64.b64decode(content) for key, content in item["binaryData"].items()
            }
            for item in of_kind(objects, "ConfigMap")
        }

    def prepare(self, workload):
        """Mounts its volumes under a scratch root, and returns its arguments and variables."""
        root, container = self._folder / workload["metadata"]["name"], container_of(workload)
        volumes = {volume["name"]: volume for volume in pod_of(workload)["volumes"]}
        mounts = {mount["mountPath"]: volumes[mount["name"]] for mount in container["volumeMounts"]}
        for path, volume in mounts.items():
            if "emptyDir" not in volume:
                _project(root / path[1:], self._files(volume))

        def moved(text):
            is_mounted = text.startswith("/") and any(
                Path(text).is_relative_to(path) or Path(path).is_relative_to(text)
                for path, volume in mounts.items()
                if "emptyDir" not in volume
            )
            return f"{root}{text}" if is_mounted else text

        variables = {}
        for source in container.get("envFrom", ()):
            variables |= self._secrets[source["secretRef"]["name"]]
        for variable in container["env"]:
            if "value" in variable:
                variables[variable["name"]] = moved(expand(variable["value"], variables))
            else:
                reference = variable["valueFrom"]["secretKeyRef"]
                variables[variable["name"]] = self._secrets[reference["name"]][reference["key"]]
        assert container["command"] == ["hookline"]
        return [moved(expand(argument, variables)) for argument in container["args"]], variables

    def _files(self, volume):
        if "secret" in volume:
            return self._secrets[volume["secret"]["secretName"]]
        data = self._config_maps[volume["configMap"]["name"]]
        return {item["path"]: data[item["key"]] for item in volume["configMap"]["items"]}


def _project(folder, files):
    """The layout by which the kubelet swaps all of a volume's files at once."""
    real = write_files(folder / "..2027_01_05_09_30_00.1234567890", files)
    (folder / "..data").symlink_to(real.name)
    for top in real.iterdir():
        (folder / top.name).symlink_to(f"..data/{top.name}")
