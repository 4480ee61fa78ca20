"""The commands and variables of the chart and of compose.yaml, run without containers."""

import json
import re
import subprocess
import sys
import tomllib
from contextlib import ExitStack

import httpx2
import pytest

from hookline_deployments.versions.directories import read_directory
from tests.deploy.support import ROOT, Kubelet, container_of, find, of_kind, on_loopback, render
from tests.support.api import SECRET, Api
from tests.support.files import TRIVIAL, config, deployment
from tests.support.processes import API_KEY, HOOKLINE, Process, environment, hookline, write_files
from tests.support.waiting import until

EXAMPLE = ROOT / "examples/disputes"
ECHO = TRIVIAL | deployment({"inputs": {"note": {"var": "note"}}}) | config(vars={"note": None})
NOTE = "$(HOOKLINE_DATABASE_URL) costs $$5"


def succeed(*arguments, **variables):
    done = hookline(*arguments, program=HOOKLINE, **variables)
    assert done.returncode == 0, done.stderr


def status(url):
    return httpx2.get(url, trust_env=False).status_code


def wait_for_deployment(gateway, env, name):
    """A gateway follows a publish within about a second."""
    api = Api(gateway, env)
    with api.http:
        until(lambda: api.request("GET", f"/deployments/{name}").status_code == 200)


def accept_the_dispute(gateway, public_url):
    """Answers by the link in the gateway's log, and returns the finished session."""
    link = gateway.find(r"Link for finance@example.com: (\S+)")[1]
    assert link.startswith(f"{public_url}/decide/")
    api = Api(gateway)
    with api.http:
        api.http.post(link.replace(public_url, gateway.url), data={"choice": "accept"})
        [session] = api.list("/sessions")
        return api.finished(session["id"])


@pytest.fixture
def install(tmp_path):
    """Does what `helm install` would, in its order, and returns the gateway and the runtime."""
    with ExitStack() as stack:

        def run(values, secrets, config_maps=None):
            objects = render(values)
            kubelet = Kubelet(tmp_path / "pods", objects, secrets, config_maps or {})

            def run_hooks(moment):
                for job in of_kind(objects, "Job"):
                    if moment in job["metadata"]["annotations"]["helm.sh/hook"].split(","):
                        arguments, variables = kubelet.prepare(job)
                        succeed(*arguments, **variables)

            def start(role):
                workload = objects["Deployment", f"hookline-{role}"]
                arguments, variables = kubelet.prepare(workload)
                arguments, port = on_loopback(arguments)
                server = stack.enter_context(Process(*arguments, program=HOOKLINE, **variables))
                container = container_of(workload)
                ports = {item["name"]: item["containerPort"] for item in container["ports"]}
                for probe in ("startupProbe", "livenessProbe", "readinessProbe"):
                    request = container[probe]["httpGet"]
                    assert ports[request["port"]] == port
                    until(lambda path=request["path"]: status(server.url + path) == 200)
                return server

            run_hooks("pre-install")
            servers = start("gateway"), start("runtime")
            run_hooks("post-install")
            return servers

        yield run


def test_the_chart_takes_a_signed_webhook_through_kafka_to_a_completed_session(
    install, postgres, kafka
):
    files = {path: content.decode() for path, content in read_directory(EXAMPLE).items()}
    prefix = kafka.new_topics()["HOOKLINE_KAFKA_PREFIX"]
    values = {
        "apiKey": {"existingSecret": "hookline"},
        "kafka": {"brokers": [kafka.brokers]},
        "env": {"HOOKLINE_KAFKA_PREFIX": prefix},
        "ingress": {"enabled": True, "host": "hooks.example.com", "tlsSecret": "tls"},
        "environments": {"default": {"existingSecret": "shop", "files": files}},
    }
    secrets = {
        "hookline": {"database-url": postgres.new_database(), "api-key": API_KEY},
        "shop": {"stripe": "whsec_test"},
    }

    gateway, runtime = install(values, secrets)
    wait_for_deployment(gateway, "default", "stripe")
    sender = {"HOOKLINE_URL": gateway.url, "HOOKLINE_SECRET_STRIPE": "whsec_test"}
    succeed("send", "stripe", "samples/dispute.json", cwd=EXAMPLE, **sender)

    session = accept_the_dispute(gateway, "https://hooks.example.com")
    assert (session["status"], session["returns"]) == ("completed", {"outcome": "accepted"})
    assert f"{prefix}firings" in gateway.output + runtime.output
    assert (runtime.stop(), gateway.stop()) == (0, 0)


def test_the_chart_publishes_from_a_config_map_and_from_the_image_without_kafka(
    install, postgres, tmp_path
):
    keys = {path: path.replace("/", "_") for path in ECHO}
    items = [{"key": key, "path": path} for path, key in keys.items()]
    shared = {"existingSecret": "shop", "vars": {"note": repr(NOTE)}}
    values = {
        "database": {"existingSecret": "postgres", "key": "uri"},
        "apiKey": {"existingSecret": "api", "key": "token"},
        "gateway": {"drainSeconds": 1},
        "environments": {
            "mapped": shared | {"configMap": {"name": "hooks", "items": items}},
            "baked": shared | {"directory": str(write_files(tmp_path / "image", ECHO))},
        },
    }
    secrets = {
        "postgres": {"uri": postgres.new_database()},
        "api": {"token": API_KEY},
        "shop": {"hook": SECRET},
    }

    gateway, _ = install(values, secrets, {"hooks": {keys[path]: ECHO[path] for path in ECHO}})

    for name in values["environments"]:
        wait_for_deployment(gateway, name, "in")
        api = Api(gateway, name)
        with api.http:
            session = api.finished(api.fire("in", {}))
        assert (session["status"], session["variables"]["note"]) == ("completed", NOTE)


def test_compose_takes_its_example_from_a_signed_webhook_to_a_completed_session(postgres, kafka):
    command = [find("docker-compose"), "--env-file", "/dev/null", "config", "--format", "json"]
    given = environment({"HOOKLINE_API_KEY": API_KEY})
    services = json.loads(subprocess.check_output(command, cwd=ROOT, env=given))["services"]
    database = "postgresql://{POSTGRES_USER}:{POSTGRES_PASSWORD}@postgres:5432/{POSTGRES_USER}"
    broker = services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"].partition("://")[2]
    [mount] = services["publish"]["volumes"]
    stand_ins = {
        database.format(**services["postgres"]["environment"]): postgres.new_database(),
        broker: kafka.brokers,
        mount["target"]: mount["source"],
    }
    prefix = {"HOOKLINE_KAFKA_PREFIX": kafka.new_topics()["HOOKLINE_KAFKA_PREFIX"]}

    def options(name):
        variables = services[name]["environment"]
        addresses = ("HOOKLINE_DATABASE_URL", "HOOKLINE_KAFKA_BROKERS")
        moved = {variable: stand_ins[variables[variable]] for variable in addresses}
        return variables | moved | prefix | {"cwd": stand_ins[services[name]["working_dir"]]}

    def start(name):
        assert "publish" in services[name]["depends_on"]
        arguments, port = on_loopback(services[name]["command"])
        server = stack.enter_context(Process(*arguments, **options(name)))
        _, _, *check = services[name]["healthcheck"]["test"]
        check = [part.replace(f"http://127.0.0.1:{port}", server.url) for part in check]
        assert server.url in check[-1]
        until(lambda: subprocess.run([sys.executable, *check], capture_output=True).returncode == 0)
        return server

    assert "migrate" in services["publish"]["depends_on"]
    for job in ("migrate", "publish"):
        succeed(*(stand_ins.get(part, part) for part in services[job]["command"]), **options(job))
    with ExitStack() as stack:
        gateway, _ = start("gateway"), start("runtime")
        [send] = re.findall(r"exec gateway hookline (.*)", (ROOT / "compose.yaml").read_text())
        succeed(*send.split(), **options("gateway"), HOOKLINE_URL=gateway.url)

        [port] = services["gateway"]["ports"]
        session = accept_the_dispute(gateway, f"http://{port['host_ip']}:{port['published']}")

    assert (session["status"], session["returns"]) == ("completed", {"outcome": "accepted"})


def test_the_image_is_built_from_all_that_the_package_needs_and_nothing_else():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = settings["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
    first, *rules = (ROOT / ".dockerignore").read_text().splitlines()

    assert first == "*"
    assert {rule[1:] for rule in rules if rule.startswith("!")} == {
        "pyproject.toml",
        "hatch_build.py",
        "console",
        settings["project"]["readme"],
        *(package.partition("/")[0] for package in packages),
    }
