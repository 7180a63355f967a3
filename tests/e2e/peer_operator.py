"""AKO or ACKO as a Deployment with its CRDs and webhooks, as a user would have it."""

import base64
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import pytest
import yaml

from controller.admission.certificate import issue
from controller.api.schema.crd import build_crds
from controller.takeover.peers import Peer
from tests.e2e.kubectl import Kubectl, KubectlError
from tests.e2e.waiting import wait_until_none

# AKO's pods run under this account, and so may both operators here.
ACCOUNT = "aerospike-operator-controller-manager"
NAME = "old-operator"
CRD = "customresourcedefinition"


@dataclass(frozen=True)
class PeerOperator:
    peer: Peer
    kubectl: Kubectl  # it runs in the test's namespace, and so goes with it
    image: str
    config: Path
    variables: Mapping[str, str]

    @property
    def global_name(self) -> str:
        return f"{NAME}-{self.kubectl.namespace}"

    def install(self) -> None:
        for path in sorted((self.config / "crd" / "bases").glob("*.yaml")):
            self.put_crd(yaml.load(path.read_text(), yaml.CSafeLoader))
        items = [*self._workload(), *self._account()]
        self.kubectl.run("create", "--filename=-", stdin=json.dumps(_list_of(items)))
        self.kubectl.run("rollout", "status", f"deployment/{NAME}", "--timeout=60s")

    def create(self, manifest: dict) -> None:
        """Create a cluster, once the webhook answers."""

        def refusal() -> str | None:
            try:
                self.kubectl.run("create", "--filename=-", stdin=json.dumps(manifest))
            except KubectlError as error:
                assert "failed calling webhook" in str(error), error
                return str(error)
            return None

        wait_until_none(refusal, 30)

    def put_crd(self, crd: dict) -> None:
        exists = self.kubectl.run("get", CRD, crd["metadata"]["name"], "--ignore-not-found")
        self.kubectl.run("replace" if exists else "create", "--filename=-", stdin=json.dumps(crd))

    def log(self) -> str:
        return self.kubectl.run("logs", f"deployment/{NAME}", "--tail=60")

    def uninstall(self) -> None:
        """Remove all of it, free its clusters for deletion, and put our CRDs back."""
        run, group = self.kubectl.run, self.peer.dialect.group
        run("delete", "deployment", NAME, "--ignore-not-found", "--cascade=foreground")
        kinds = "mutatingwebhookconfiguration,validatingwebhookconfiguration,clusterrolebinding"
        run("delete", kinds, self.global_name, "--ignore-not-found")
        run("delete", "lease", self.peer.lease, "--ignore-not-found")
        for crd in build_crds([group]):
            self.put_crd(crd)
        for name in self.kubectl.by_name(f"aerospikeclusters.{group}"):
            patch = '{"metadata": {"finalizers": null}}'
            run("patch", f"aerospikeclusters.{group}", name, "--type=merge", "--patch", patch)
            run("delete", f"aerospikeclusters.{group}", name, "--wait=false")

    def _account(self) -> list[dict]:
        subject = {"kind": "ServiceAccount", "name": ACCOUNT, "namespace": self.kubectl.namespace}
        role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole"}
        return [
            _object("v1", "ServiceAccount", ACCOUNT),
            _object(
                "rbac.authorization.k8s.io/v1",
                "ClusterRoleBinding",
                self.global_name,
                roleRef=role | {"name": "cluster-admin"},
                subjects=[subject],
            ),
        ]

    def _workload(self) -> Iterator[dict]:
        namespace, labels = self.kubectl.namespace, {"app": NAME}
        certificate = issue([f"{NAME}.{namespace}.svc"], datetime.now(UTC))
        files = {"tls.crt": certificate.chain.decode(), "tls.key": certificate.key.decode()}
        yield _object("v1", "Secret", NAME, stringData=files)
        ports = [{"port": 443, "targetPort": 9443}]
        yield _object("v1", "Service", NAME, spec={"selector": labels, "ports": ports})
        variables = {"WATCH_NAMESPACE": namespace, **self.variables}
        container = {
            "name": "manager",
            "image": self.image,
            "imagePullPolicy": "IfNotPresent",
            "args": [
                "--leader-elect",
                "--webhook-cert-path=/certificate",
                "--metrics-bind-address=:8080",
                "--metrics-secure=false",
            ],
            "env": [{"name": name, "value": value} for name, value in variables.items()],
            "volumeMounts": [{"name": "certificate", "mountPath": "/certificate"}],
            "readinessProbe": {"tcpSocket": {"port": 9443}, "periodSeconds": 1},
        }
        pod = {
            "serviceAccountName": ACCOUNT,
            "containers": [container],
            "volumes": [{"name": "certificate", "secret": {"secretName": NAME}}],
        }
        template = {"metadata": {"labels": labels}, "spec": pod}
        spec = {"selector": {"matchLabels": labels}, "template": template}
        yield _object("apps/v1", "Deployment", NAME, spec=spec)
        for found in yaml.safe_load_all((self.config / "webhook" / "manifests.yaml").read_text()):
            for webhook in found["webhooks"]:
                call = webhook["clientConfig"]
                call["service"] |= {"name": NAME, "namespace": namespace}
                call["caBundle"] = base64.b64encode(certificate.chain).decode()
                only = {"kubernetes.io/metadata.name": namespace}
                webhook["namespaceSelector"] = {"matchLabels": only}
            yield found | {"metadata": {"name": self.global_name}}


def given_for(peer: Peer, settings: Mapping[str, str]) -> dict[str, str]:
    """Return the peer's settings without their prefix, or skip the test if one is missing."""
    needed = ["IMAGE", "CONFIG", *(["INIT_IMAGE", "SERVER_IMAGE"] if peer.name == "AKO" else [])]
    given = {key: settings.get(f"E2E_{peer.name}_{key}", "") for key in needed}
    if missing := [f"E2E_{peer.name}_{key}" for key, value in given.items() if not value]:
        pytest.skip(f"needs {peer.name}: set {', '.join(missing)}")
    return given


@contextmanager
def installed_peer(
    peer: Peer, kubectl: Kubectl, given: Mapping[str, str]
) -> Iterator[PeerOperator]:
    parts = ("REGISTRY", "REGISTRY_NAMESPACE", "NAME_TAG")
    init = zip(parts, given["INIT_IMAGE"].split("/"), strict=True) if "INIT_IMAGE" in given else ()
    variables = {f"AEROSPIKE_KUBERNETES_INIT_{part}": value for part, value in init}
    operator = PeerOperator(peer, kubectl, given["IMAGE"], Path(given["CONFIG"]), variables)
    try:
        operator.install()
        yield operator
    finally:
        operator.uninstall()


def _object(api_version: str, kind: str, name: str, **fields: object) -> dict:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


def _list_of(items: list[dict]) -> dict:
    return {"apiVersion": "v1", "kind": "List", "items": items}
