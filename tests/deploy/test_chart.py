"""What the chart renders, and what it refuses."""

import base64
import re
import tomllib

import kubernetes_validate
import pytest
import yaml

from tests.deploy.support import (
    CHART,
    ROOT,
    container_of,
    expand,
    helm,
    of_kind,
    pod_of,
    render,
)

INGRESS = {"enabled": True, "host": "hooks.example.com"}
FILES = {"files": {"workflows/a/workflow.yaml": "states: {}"}}
EVERYTHING = {
    "image": {"repository": "example.com/hookline", "tag": "1.10", "pullSecrets": ["123"]},
    "publicUrl": "https://approve.example.com",
    "database": {"existingSecret": "no", "key": "1"},
    "apiKey": {"existingSecret": "null", "key": "true"},
    "kafka": {"brokers": ["kafka-1:9092", "[::1]:9092"], "existingSecret": "on"},
    "environments": {
        "default": FILES | {"existingSecret": "1e3", "vars": {"limit": "5"}},
        "2027": {"configMap": {"name": "off", "items": [{"key": "1", "path": "a/b.yaml"}]}},
        "a-name-of-just-thirty-letters1": {"directory": "/environments/a"},
        "a-name-of-just-thirty-letters2": FILES,
        "elsewhere": {"existingSecret": "elsewhere"},
    },
    "env": {"HOOKLINE_KAFKA_TLS": "true", "N": "1"},
    "envSecrets": ["yes"],
    "certificateSecrets": ["ca.example.com", "456"],
    "ingress": INGRESS
    | {"className": "y", "tlsSecret": "0", "api": True, "annotations": {"a": "1"}},
    "gateway": {"maxUnavailable": "25%"},
    "podAnnotations": {"prometheus.io/scrape": "false"},
    "nodeSelector": {"pool": "1"},
    "tolerations": [{"key": "spot", "operator": "Exists"}],
}
FIXED = {
    role: {"replicas": 3, "autoscaling": {"enabled": False}} for role in ("gateway", "runtime")
}
VALUE_SETS = pytest.mark.parametrize(
    "values",
    [{}, EVERYTHING, FIXED | {"ingress": INGRESS}],
    ids=["defaults", "everything", "fixed"],
)


@pytest.fixture(scope="module")
def everything():
    return render(EVERYTHING)


@VALUE_SETS
def test_the_chart_passes_lint(values):
    done = helm("lint", "--strict", values=values)

    assert done.returncode == 0, done.stdout + done.stderr


@VALUE_SETS
@pytest.mark.parametrize("version", ["1.27", "1.37"])
def test_each_object_fits_the_strict_schemas_of_kubernetes(values, version):
    objects = render(values, "--kube-version", version)

    assert len(of_kind(objects, "Deployment")) == 2
    for item in objects.values():
        assert kubernetes_validate.validate(item, version, strict=True) == version


def test_the_schemas_of_kubernetes_catch_a_misspelt_key_deep_in_a_pod():
    gateway = render()["Deployment", "hookline-gateway"]
    container_of(gateway)["securityContext"]["readOnlyRootFileSystem"] = True

    with pytest.raises(kubernetes_validate.ValidationError, match="readOnlyRootFileSystem"):
        kubernetes_validate.validate(gateway, "1.37", strict=True)


def test_the_values_that_the_manual_shows_render():
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/kubernetes.md").read_text(), re.DOTALL)

    assert blocks
    for block in blocks:
        assert render(yaml.safe_load(block)) != render()


def test_the_default_image_is_this_release():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]

    assert container_of(render()["Job", "hookline-migrate"])["image"] == f"hookline:{version}"


def test_each_pod_is_unprivileged_and_read_only_as_the_user_of_the_image(everything):
    [user] = re.findall(r"^USER (\d+):", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    workloads = of_kind(everything, "Deployment", "Job")

    assert len(workloads) == 7
    for workload in workloads:
        pod = pod_of(workload)
        assert pod["automountServiceAccountToken"] is pod["enableServiceLinks"] is False
        assert pod["securityContext"]["runAsNonRoot"] is True
        assert pod["securityContext"]["runAsUser"] == int(user)
        assert container_of(workload)["securityContext"] == {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        }


def test_each_selector_picks_the_pods_of_its_own_role_alone(everything):
    pods = {
        item["metadata"]["name"]: item["spec"]["template"]["metadata"]["labels"]
        for item in of_kind(everything, "Deployment", "Job")
    }
    selecting = of_kind(everything, "Service", "PodDisruptionBudget", "Deployment")

    assert len(selecting) == 5
    for item in selecting:
        wanted = item["spec"]["selector"].get("matchLabels", item["spec"]["selector"])
        picked = [name for name, labels in pods.items() if wanted.items() <= labels.items()]
        assert picked == [item["metadata"]["name"]]


@pytest.mark.parametrize("name", ["hookline-gateway", "hookline-runtime"])
def test_either_the_autoscaler_or_the_deployment_holds_the_number_of_replicas(name):
    scaled, fixed = render(), render(FIXED)

    scaler = scaled["HorizontalPodAutoscaler", name]["spec"]
    assert (scaler["scaleTargetRef"]["name"], scaler["minReplicas"]) == (name, 2)
    assert "replicas" not in scaled["Deployment", name]["spec"]
    assert fixed["Deployment", name]["spec"]["replicas"] == 3
    assert not of_kind(fixed, "HorizontalPodAutoscaler")


def test_a_longer_drain_gives_a_gateway_longer_to_stop():
    gateway = render({"gateway": {"drainSeconds": 60}})["Deployment", "hookline-gateway"]

    assert {"name": "HOOKLINE_DRAIN", "value": "60s"} in container_of(gateway)["env"]
    assert pod_of(gateway)["terminationGracePeriodSeconds"] > 60 + 11


@pytest.mark.parametrize(
    ("api", "paths"),
    [
        (False, ["/hooks", "/channels", "/decide", "/files", "/auth"]),
        (True, ["/hooks", "/channels", "/decide", "/files", "/auth", "/api"]),
    ],
)
def test_the_ingress_exposes_hooks_and_links_and_the_api_only_if_asked(api, paths):
    objects = render({"ingress": INGRESS | {"api": api}, "apiKey": {"existingSecret": "key"}})

    [rule] = objects["Ingress", "hookline-gateway"]["spec"]["rules"]
    assert [path["path"] for path in rule["http"]["paths"]] == paths
    for path in rule["http"]["paths"]:
        backend = path["backend"]["service"]
        [port] = objects["Service", backend["name"]]["spec"]["ports"]
        assert backend["port"]["name"] == port["name"]


def test_a_pod_is_given_only_the_secrets_of_its_work(everything):
    def given(kind, name):
        workload = everything[kind, f"hookline-{name}"]
        variables = [item["name"] for item in container_of(workload)["env"] if "valueFrom" in item]
        volumes = [volume["name"] for volume in pod_of(workload)["volumes"]]
        return {*variables, *(volume for volume in volumes if volume.startswith("secrets-"))}

    database = {"HOOKLINE_DATABASE_URL"}
    serving = database | {"HOOKLINE_KAFKA_USERNAME", "HOOKLINE_KAFKA_PASSWORD"}
    serving |= {"secrets-default", "secrets-elsewhere"}
    assert given("Job", "migrate") == database
    assert given("Job", "publish-default") == database | {"secrets-default"}
    assert given("Deployment", "runtime") == serving
    assert given("Deployment", "gateway") == serving | {"HOOKLINE_API_KEY"}


def test_the_longest_release_name_gives_names_that_fit(everything):
    objects = render(EVERYTHING, release="r" * 53)

    assert len(objects) == len(everything)
    assert max(len(name) for _, name in objects) == 63


@pytest.mark.parametrize(
    "text",
    [
        "no",
        "010",
        "",
        " a: [b, #c\n---\nkind: Secret\r\n\n",
        "{{ .Release.Name }} <no value> ${{amount}} $(HOOKLINE_DATABASE_URL) $$",
        '\ufeff"it\'s" \\n Café 🙂\t',
    ],
    ids=["boolean", "number", "empty", "yaml", "templates", "characters"],
)
def test_a_users_text_stays_text(text):
    environment = {"vars": {"note": text}, "files": {"a: b/#1 {x}.md": text}}
    objects = render({"env": {"NOTE": text}, "environments": {"default": environment}})

    job = objects["Job", "hookline-publish-default"]
    container, known = container_of(job), {"HOOKLINE_DATABASE_URL": "expanded"}
    assert expand(container["env"][-1]["value"], known) == text
    assert expand(container["args"][-1], known) == f"--var=note={text}"
    [item] = pod_of(job)["volumes"][-1]["configMap"]["items"]
    content = objects["ConfigMap", "hookline-publish-default"]["binaryData"][item["key"]]
    assert (item["path"], base64.b64decode(content).decode()) == ("a: b/#1 {x}.md", text)


def test_set_file_puts_a_file_at_a_nested_path():
    setting = rf"environments.default.files.a/b\.yaml={CHART / 'Chart.yaml'}"
    objects = render({}, "--set-file", setting)

    [item] = pod_of(objects["Job", "hookline-publish-default"])["volumes"][-1]["configMap"]["items"]
    content = objects["ConfigMap", "hookline-publish-default"]["binaryData"][item["key"]]
    assert item["path"] == "a/b.yaml"
    assert base64.b64decode(content) == (CHART / "Chart.yaml").read_bytes()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"gatway": {}}, "'gatway' not allowed"),
        ({"gateway": {"replicas": "two"}}, "/gateway/replicas.*want integer"),
        ({"runtime": {"drainSeconds": 5}}, "/runtime.*'drainSeconds' not allowed"),
        ({"runtime": {"maxUnavailable": "half"}}, "/runtime/maxUnavailable.*'half'"),
        ({"runtime": {"replicas": 5}}, "runtime.replicas must be from 1 to .*maxReplicas"),
        ({"gateway": {"replicas": 0}}, "gateway.replicas must be from 1"),
        ({"image": {"tag": 1.10}}, "/image/tag.*want string"),
        ({"publicUrl": "hooks.example.com"}, "/publicUrl.*https"),
        ({"database": {"url": "postgresql://"}}, "/database.*'url' not allowed"),
        ({"database": {"existingSecret": ""}}, "database.existingSecret must name"),
        ({"kafka": {"brokers": "kafka:9092"}}, "/kafka/brokers.*want array"),
        ({"kafka": {"brokers": ["tcp://kafka:9092"]}}, "/kafka/brokers/0.*tcp://"),
        ({"kafka": {"existingSecret": "sasl"}}, "needs kafka.brokers"),
        ({"ingress": {"enabled": True}}, "needs ingress.host"),
        ({"ingress": INGRESS | {"host": "https://example.com"}}, "/ingress/host"),
        ({"ingress": INGRESS | {"api": True}}, "needs apiKey.existingSecret"),
        ({"env": {"HOOKLINE_KAFKA_TLS": True}}, "/env/HOOKLINE_KAFKA_TLS.*want string"),
        ({"env": {"HOOKLINE_API_KEY": "key"}}, "Use apiKey.existingSecret"),
        ({"environments": {"My_Env": FILES}}, "'My_Env' does not match"),
        ({"environments": {"a": {"files": {"../b": ""}}}}, "'../b' does not match"),
        ({"environments": {"a": FILES | {"directory": "/a"}}}, "environments.a takes only one"),
        ({"environments": {"a": {"vars": {"b": "c"}}}}, "environments.a.vars needs files"),
        ({"environments": {"a": {"configMap": {"name": "b"}}}}, "missing property 'items'"),
    ],
)
def test_a_bad_value_is_refused_by_name(values, message):
    done = helm("template", values=values)

    assert done.returncode == 1
    assert re.search(message, done.stderr), done.stderr
