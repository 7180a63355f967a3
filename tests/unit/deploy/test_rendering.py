"""What the chart renders, with no cluster."""

import argparse
import re
import subprocess
import tomllib

import pytest
import yaml

from controller.cli import run
from controller.model.dialect import DIALECTS
from controller.reconcile.observe.caches import DECODERS
from deploy.generate import CHART, DEPLOY, KEEP_FILE, NAME, generated_files
from tests.sandbox.tools import program

REPOSITORY = DEPLOY.parent


def helm_template(values, release=NAME, namespace="ops"):
    command = [program("helm"), "template", release, CHART, "-n", namespace, "--values=-"]
    return subprocess.run(command, input=yaml.safe_dump(values), capture_output=True, text=True)


def render(values, **where):
    result = helm_template({"crds": {"install": False}} | values, **where)
    assert result.returncode == 0, result.stderr
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    return list(filter(None, yaml.load_all(result.stdout, loader)))


def of_kind(objects, kind):
    return [each for each in objects if each["kind"] == kind]


def pod_of(objects):
    return of_kind(objects, "Deployment")[0]["spec"]["template"]


def flags_of(objects):
    parser = argparse.ArgumentParser(allow_abbrev=False)
    run.configure(parser)
    return parser.parse_args(pod_of(objects)["spec"]["containers"][0]["args"][1:])


def test_the_generated_files_are_current():
    wanted = dict(generated_files())
    stale = [path.name for path, text in wanted.items() if path.read_text() != text]
    assert not stale, "run `make generate`"
    listed = yaml.safe_load((DEPLOY / "kustomization.yaml").read_text())["resources"]
    assert {DEPLOY / path for path in listed} == set(wanted) - {KEEP_FILE}


def test_the_chart_has_the_packages_version():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == project["version"]


def test_every_dependency_is_pinned():
    def name(requirement):
        return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")

    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())
    lock = (REPOSITORY / "requirements.lock").read_text().splitlines()
    needed = project["project"]["dependencies"] + project["build-system"]["requires"]
    assert set(map(name, needed)) <= {name(line) for line in lock if "==" in line}


def test_it_renders_the_same_every_time_and_holds_no_certificate():
    first, second = (helm_template({}).stdout for _ in range(2))
    assert first == second
    assert "kind: ValidatingWebhookConfiguration" in first
    assert not re.search(r"caBundle:|^kind: Secret", first, re.MULTILINE)


@pytest.mark.parametrize("group", DIALECTS)
def test_one_api_group_installs_nothing_of_the_other(group):
    objects = render({"apiGroups": [group], "crds": {"install": True}})
    crds = of_kind(objects, "CustomResourceDefinition")
    assert {crd["spec"]["group"] for crd in crds} == {group}
    for crd in crds:
        notes = crd["metadata"]["annotations"]
        assert notes["helm.sh/resource-policy"] == "keep"
        assert notes["argocd.argoproj.io/sync-options"] == "Prune=false,Delete=false"
        assert notes["kustomize.toolkit.fluxcd.io/prune"] == "disabled"
    [configuration] = of_kind(objects, "ValidatingWebhookConfiguration")
    holders = configuration["webhooks"] + of_kind(objects, "ClusterRole")
    named = {name for each in holders for rule in each["rules"] for name in rule["apiGroups"]}
    assert named & set(DIALECTS) == {group}
    assert flags_of(objects).api_groups == (group,)


def test_every_kind_that_the_operator_owns_is_granted_and_no_wildcard():
    objects = render({"watch": {"namespaces": ["db"]}})
    [role] = [each for each in of_kind(objects, "Role") if each["metadata"]["namespace"] == "db"]
    granted = {
        (group, resource, verb)
        for rule in role["rules"]
        for group in rule["apiGroups"]
        for resource in rule["resources"]
        for verb in rule["verbs"]
    }
    verbs = ("list", "watch", "patch", "delete")
    assert {(kind.group, kind.plural, verb) for kind in DECODERS for verb in verbs} <= granted
    assert not any("*" in part for grant in granted for part in grant)


def test_a_shard_selects_the_same_clusters_in_its_flags_and_its_webhook():
    expressions = [
        {"key": "a", "operator": "In", "values": ["u", "v"]},
        {"key": "b", "operator": "NotIn", "values": ["z"]},
        {"key": "c", "operator": "Exists"},
        {"key": "d", "operator": "DoesNotExist"},
    ]
    selector = {"matchLabels": {"shard": "1"}, "matchExpressions": expressions}
    watch = {"selector": selector, "namespaces": ["db", "123"]}
    objects = render({"watch": watch, "webhook": {"failurePolicy": "Fail"}})
    flags = flags_of(objects)
    assert flags.selector == "shard=1,a in (u,v),b notin (z),c,!d"
    assert flags.namespace == ["db", "123"]
    [configuration] = of_kind(objects, "ValidatingWebhookConfiguration")
    clusters, scale, backups, templates = configuration["webhooks"]
    assert clusters["objectSelector"] == backups["objectSelector"] == selector
    assert [w["failurePolicy"] for w in (clusters, scale, templates)] == [
        "Fail",
        "Ignore",
        "Ignore",
    ]


@pytest.mark.parametrize("other", [{"release": "second"}, {"namespace": "elsewhere"}])
def test_two_releases_share_no_object_and_no_lease(other):
    def names(objects):
        found = {
            (o["kind"], o["metadata"].get("namespace"), o["metadata"]["name"]) for o in objects
        }
        namespace = of_kind(objects, "Deployment")[0]["metadata"]["namespace"]
        return found | {("Lease", namespace, flags_of(objects).lease_name)}

    values = {"watch": {"namespaces": ["db"]}}
    assert not names(render(values)) & names(render(values, **other))


def test_the_longest_release_name_gives_valid_service_names():
    services = of_kind(render({}, release="r" * 53), "Service")
    assert len({each["metadata"]["name"] for each in services}) == 2
    assert all(len(each["metadata"]["name"]) <= 63 for each in services)


IMAGES = {
    "a tag": ({"repository": "example.com/op", "tag": "v2"}, "example.com/op:v2"),
    "a numeric tag": ({"tag": 20260101}, f"{NAME}:20260101"),
    "a digest": ({"tag": "v2", "digest": "sha256:" + "a" * 64}, f"{NAME}@sha256:" + "a" * 64),
}


@pytest.mark.parametrize(("image", "expected"), IMAGES.values(), ids=IMAGES.keys())
def test_image(image, expected):
    assert pod_of(render({"image": image}))["spec"]["containers"][0]["image"] == expected


def test_pod_settings_are_passed_on():
    given = {
        "imagePullSecrets": [{"name": "registry"}],
        "priorityClassName": "high",
        "tolerations": [{"operator": "Exists"}],
        "topologySpreadConstraints": [{"topologyKey": "zone"}],
    }
    labels = {"team": "data", "app.kubernetes.io/name": "hijacked"}
    pod = pod_of(render(given | {"podLabels": labels}))
    assert {key: pod["spec"][key] for key in given} == given
    assert {key: pod["metadata"]["labels"][key] for key in labels} == {
        "team": "data",
        "app.kubernetes.io/name": NAME,
    }


BAD_VALUES = {
    "replicaCount": {"replicaCount": 3},
    "apiGroups": {"apiGroups": ["aerospike.com"]},
    "scaleDownDelay": {"operator": {"scaleDownDelay": "5 minutes"}},
    "serviceAccount.name": {"serviceAccount": {"create": False}},
    "needs values": {"watch": {"selector": {"matchExpressions": [{"key": "a", "operator": "In"}]}}},
}


@pytest.mark.parametrize(("cause", "values"), BAD_VALUES.items(), ids=BAD_VALUES.keys())
def test_a_bad_value_is_named(cause, values):
    result = helm_template(values)
    assert result.returncode == 1
    assert cause in result.stderr


@pytest.mark.parametrize("secrets", [True, False])
def test_without_rbac_secrets_only_the_webhooks_own_is_granted(secrets):
    objects = render({} if secrets else {"rbac": {"secrets": False}})
    roles = of_kind(objects, "Role") + of_kind(objects, "ClusterRole")
    rules = [rule for role in roles for rule in role["rules"] if "secrets" in rule["resources"]]
    assert sorted("resourceNames" in rule for rule in rules) == [False] * secrets + [True]


def nothing_cluster_scoped():
    """The values that docs/install.md gives for such an install."""
    page = (REPOSITORY / "docs" / "install.md").read_text()
    return yaml.safe_load(re.search(r"nothing cluster-scoped.*?```yaml(.*?)```", page, re.S)[1])


def test_the_install_with_nothing_cluster_scoped_has_nothing_cluster_scoped():
    assert all("namespace" in each["metadata"] for each in render(nothing_cluster_scoped()))


GUARDED = {
    "the defaults": ({}, True),
    "no webhook": ({"webhook": {"enabled": False}}, True),
    "listed namespaces": ({"watch": {"namespaces": ["db"]}}, True),
    "values reused from a chart without the setting": ({"admissionPolicies": None}, True),
    "turned off": ({"admissionPolicies": {"enabled": False}}, False),
    "turned on": (nothing_cluster_scoped() | {"admissionPolicies": {"enabled": True}}, True),
}


@pytest.mark.parametrize(("values", "expected"), GUARDED.values(), ids=GUARDED.keys())
def test_the_guards_are_installed_with(values, expected):
    bindings = of_kind(render(values), "ValidatingAdmissionPolicyBinding")
    guards = {each["spec"]["policyName"].rpartition("-")[2] for each in bindings}
    assert (guards >= {"evictions", "statefulsets"}) is expected
