"""Enterprise manifests, their Secrets, and what the simulated servers say about themselves."""

import base64

from controller.model.dialect import ASDB
from tests.sandbox.asd.recordings import fields_of
from tests.sandbox.manifests import cluster_manifest

ENTERPRISE_IMAGE = "aerospike/aerospike-server-enterprise:8.1.1.0"
RECORDS = 640
ADMIN = {"name": "admin", "secretName": "admin-login", "roles": ["sys-admin", "user-admin"]}


def asdb_manifest(name="db", size=2, *, persistent=True, **spec):
    """Community. With `persistent`, the work directory and the namespace's file are on a claim."""
    manifest = cluster_manifest(name, size, persistent=persistent, **spec)
    if persistent:
        volume = manifest["spec"]["storage"]["volumes"][0]
        volume["aerospike"]["path"] = "/opt/aerospike"
        volume["source"]["persistentVolume"]["volumeMode"] = "Filesystem"
    else:
        manifest["spec"]["validationPolicy"] = {"skipWorkDirValidate": True}
    return manifest | {"apiVersion": ASDB.api_version}


def enterprise_manifest(size=2, *, config=None, namespace=None, **spec):
    """`config` adds sections to aerospikeConfig, and `namespace` keys to the namespace `test`."""
    manifest = asdb_manifest(size=size, image=ENTERPRISE_IMAGE, **spec)
    settings = manifest["spec"]["aerospikeConfig"]
    settings.update(config or {})
    settings["namespaces"][0].update(namespace or {})
    return manifest


def secured_manifest(size=2, *, users=(ADMIN,), roles=(), config=None, **spec):
    return enterprise_manifest(
        size,
        config={"security": {}, **(config or {})},
        aerospikeAccessControl={"users": list(users), "roles": list(roles)},
        **spec,
    )


def new_pods(revision):
    """An edit that restarts every pod."""
    return {"spec": {"podSpec": {"metadata": {"annotations": {"example.com/roll": revision}}}}}


def encoded(values):
    return {
        key: base64.b64encode(value.encode() if isinstance(value, str) else value).decode()
        for key, value in values.items()
    }


def put_secret(sandbox, namespace, name, values):
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}}
    sandbox.api.apply(secret | {"data": encoded(values)}, namespace)


def start_with_records(clusters, manifest):
    cluster = clusters.create(manifest)
    cluster.wait_completed()
    assert cluster.data.write("test", RECORDS) == RECORDS
    cluster.data.migration_seconds = 0.4  # with quiescing, every stop takes two migrations
    cluster.forget_history()
    return cluster


def assert_nothing_lost(cluster):
    __tracebackhide__ = True
    assert not cluster.data.lost_partitions()
    assert cluster.data.records("test") == RECORDS


def assert_stopped_one_by_one_when_settled(cluster):
    __tracebackhide__ = True
    assert {h.settled for h in cluster.history() if h.what == "deleting"} == {True}
    assert cluster.most_down_at_once() == 1


def namespace_stats(cluster, pod):
    return fields_of(cluster.pod(pod).server.info("namespace/test"))


def messages(cluster, reason):
    return [event["message"] for event in cluster.events() if event["reason"] == reason]
