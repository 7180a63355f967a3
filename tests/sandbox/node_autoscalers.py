"""The real Karpenter and Cluster Autoscaler, each with its kwok provider, and as eager as can be.

KARPENTER           the program in the folder `kwok` of its source
KARPENTER_CRDS      the folder `kwok/charts/crds` of that source
CLUSTER_AUTOSCALER  the program, with the provider `kwok`

Karpenter has no setting for the address of its two ports, and opens them on every interface.
"""

import os
from pathlib import Path

import pytest
import yaml

from tests.sandbox.api import Json
from tests.sandbox.cloud import BOOTING, is_bought
from tests.sandbox.loopback import free_port
from tests.sandbox.pod_status import timestamp
from tests.sandbox.processes import Child
from tests.sandbox.sandbox import Sandbox

POOL = {"example.com/pool": "databases"}  # the label of the nodes that they buy
NODE_POOL = "karpenter.sh/v1/NodePool"


def _given(variable: str) -> str:
    return os.environ.get(variable) or pytest.skip(f"needs the real program: set {variable}")


class NodeAutoscaler:
    def __init__(self, sandbox: Sandbox, command: list[str], variables: dict[str, str]) -> None:
        self.sandbox = sandbox
        self.log = sandbox.directory / f"{type(self).__name__}.log"
        self._command = command
        self._environment = {"KUBECONFIG": str(sandbox.kubeconfig), **variables}
        self._child: Child | None = None

    def start(self) -> None:
        self.log.write_text("")
        self._child = Child(self._command, log=self.log, env=self._environment)

    def close(self) -> None:
        if self._child:
            self._child.kill()
        for name in self.nodes():
            self.sandbox.api.delete("Node", name)
            if self.sandbox.api.find("Node", name):
                self.sandbox.api.patch("Node", name, {"metadata": {"finalizers": None}})

    def nodes(self) -> set[str]:
        """Name those that it has bought, and still has."""
        return {n["metadata"]["name"] for n in self.sandbox.api.list("Node") if is_bought(n)}


class Karpenter(NodeAutoscaler):
    def __init__(self, sandbox: Sandbox) -> None:
        ports = ["--metrics-port=0", "--health-probe-port=0"]
        super().__init__(sandbox, [_given("KARPENTER"), "--disable-leader-election", *ports], {})
        crds = sorted(Path(_given("KARPENTER_CRDS")).glob("*.yaml"))
        sandbox.install_crds(yaml.safe_load(path.read_text()) for path in crds)
        group, kind = "karpenter.kwok.sh", "KWOKNodeClass"
        sandbox.api.apply(_object(f"{group}/v1alpha1", kind, "any", spec={}))
        wanted = {"karpenter.sh/capacity-type": "on-demand", "karpenter.kwok.sh/instance-cpu": "4"}
        node = {
            "nodeClassRef": {"group": group, "kind": kind, "name": "any"},
            "requirements": [
                {"key": k, "operator": "In", "values": [v]} for k, v in wanted.items()
            ],
        }
        spec = {
            "template": {"metadata": {"labels": POOL}, "spec": node},
            "disruption": {"consolidateAfter": "0s", "budgets": [{"nodes": "100%"}]},
        }
        sandbox.api.create(_object("karpenter.sh/v1", "NodePool", "databases", spec=spec))

    def drift(self) -> None:
        """Outdate all of its nodes at once."""
        template = {"metadata": {"labels": {"example.com/image": "newer"}}}
        self.sandbox.api.patch(NODE_POOL, "databases", {"spec": {"template": template}})

    def close(self) -> None:
        super().close()
        api, kind = self.sandbox.api, "karpenter.sh/v1/NodeClaim"
        for name in (claim["metadata"]["name"] for claim in api.list(kind)):
            api.patch(kind, name, {"metadata": {"finalizers": None}})
        api.delete(kind, "")
        api.delete(NODE_POOL, "databases")


class ClusterAutoscaler(NodeAutoscaler):
    def __init__(self, sandbox: Sandbox) -> None:
        command = [
            _given("CLUSTER_AUTOSCALER"),
            f"--kubeconfig={sandbox.kubeconfig}",
            f"--address=127.0.0.1:{free_port()}",
            "--cloud-provider=kwok",
            "--leader-elect=false",
            "--scan-interval=1s",
            "--scale-down-unneeded-time=2s",
            "--scale-down-delay-after-add=0s",
            "--scale-down-delay-after-failure=0s",
            "--unremovable-node-recheck-timeout=1s",
            "--max-drain-parallelism=10",
            "--v=2",
        ]
        variables = {"KWOK_PROVIDER_MODE": "local", "POD_NAMESPACE": "default"}
        super().__init__(sandbox, command, variables)
        room = {"cpu": "4", "memory": "16Gi", "pods": "100"}
        ready = {"type": "Ready", "status": "True", "lastTransitionTime": timestamp()}
        status = {"capacity": room, "allocatable": room, "conditions": [ready]}
        node = _object("v1", "Node", "template", spec={"taints": [BOOTING]}, status=status)
        group = "cluster-autoscaler.kwok.nodegroup/name"
        node["metadata"] |= {"labels": POOL, "annotations": {group: "databases"}}
        config = {
            "apiVersion": "v1alpha1",
            "readNodesFrom": "configmap",
            "configmap": {"name": "kwok-provider-templates"},
            "nodegroups": {"fromNodeAnnotationKey": group},
            "nodes": {"skipTaint": True},
        }
        templates = {"apiVersion": "v1", "kind": "List", "items": [node]}
        for key, content in {"config": config, "templates": templates}.items():
            data = {key: yaml.safe_dump(content)}
            config_map = _object("v1", "ConfigMap", f"kwok-provider-{key}", data=data)
            sandbox.api.apply(config_map, "default")


def _object(api_version: str, kind: str, name: str, **fields: object) -> Json:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}
