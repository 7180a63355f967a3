"""Config that changes under running servers, while the mounted ConfigMap lags behind."""

from tests.integration.loaded import loaded, namespace_edit, roll_out


def setting(cluster, pod, context, key):
    reply = cluster.pod(pod).server.info(f"get-config:context={context}")
    return dict(pair.split("=", 1) for pair in reply.split(";"))[key]


def test_a_live_change_restarts_nothing_and_outlives_a_crash(clusters):
    cluster = loaded(clusters, enableDynamicConfigUpdate=True)
    # The server takes a default-ttl only once nsup-period is set.
    config = namespace_edit(cluster, default_ttl=3600, nsup_period=120)
    status = roll_out(cluster, aerospikeConfig=config)["status"]
    assert {pod["dynamicConfigStatus"] for pod in status["pods"].values()} == {"Applied"}

    cluster.pod("db-0-0").kill()
    cluster.wait_until(lambda: cluster.condition("Ready")["status"] == "False")
    cluster.wait_completed(timeout=120)
    for pod in cluster.pod_names():
        assert setting(cluster, pod, "namespace;namespace=test", "default-ttl") == "3600"
    assert cluster.deletions() == []
