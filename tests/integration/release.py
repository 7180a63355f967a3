"""The chart, installed by Helm into the sandbox, with its replicas as local processes.

Each replica has the Deployment's arguments and the service account's token. The sandbox routes
no Service address, so the webhook's Service is turned into an alias of loopback.
"""

import subprocess

import yaml

from deploy.generate import CHART
from tests.integration.conftest import OWN_OPERATOR
from tests.sandbox.api import ApiError
from tests.sandbox.loopback import free_port
from tests.sandbox.manifests import cluster_manifest
from tests.sandbox.operator import Operator
from tests.sandbox.tools import program
from tests.sandbox.waiting import wait_until

NAME = "aerospike-operator"
CONFIGURATION = "ValidatingWebhookConfiguration"
# For tests of the webhook's verdicts, which a busy machine must not let through unjudged.
STRICT = {"webhook": {"failurePolicy": "Fail", "timeoutSeconds": 10}}


class Release:
    def __init__(self, sandbox, values, *flags):
        self.sandbox, self.api = sandbox, sandbox.api
        self.namespace = sandbox.create_namespace()
        self.configuration = f"{NAME}.{self.namespace}"
        self.secret = f"{self.configuration}-tls"
        self.replicas = []
        self._ports = {}
        self._values = yaml.safe_dump({"crds": {"install": False}} | values)
        self._flags = flags
        self._installed = False

    def __enter__(self):
        self.deploy("install")
        return self

    def __exit__(self, *_):
        for replica in self.replicas:
            if replica.running:
                replica.kill()
        if self._installed:
            self.uninstall()
        self.sandbox.delete_namespace(self.namespace)

    def deploy(self, verb, *flags):
        self._helm(verb, NAME, CHART, "--values=-", *self._flags, *flags)
        self._installed = True

    def uninstall(self):
        self._helm("uninstall", NAME)
        self._installed = False

    def pod_template(self):
        return self.api.get("Deployment", NAME, self.namespace)["spec"]["template"]

    def start_replica(self, *flags, url=None, wait=True):
        [container] = self.pod_template()["spec"]["containers"]
        given = [arg for arg in container["args"][1:] if "-bind-address=" not in arg]
        port = free_port()
        replica = Operator(
            self.sandbox,
            *given,
            f"--webhook-bind-address=127.0.0.1:{port}",
            *flags,
            kubeconfig=self._kubeconfig(url),
        )
        self.replicas.append(replica)
        self._ports[replica] = port
        return replica.start(wait)

    def port_of(self, replica):
        return self._ports[replica]

    def route_to(self, replica, probe_namespace):
        """Send admission requests to this replica, and wait until it refuses one."""
        alias = {"type": "ExternalName", "externalName": "127.0.0.1", "selector": None}
        alias |= dict.fromkeys(("clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"))
        self.api.patch("Service", f"{NAME}-webhook", {"spec": alias}, self.namespace)
        service = {"service": {"port": self._ports[replica]}}
        hooks = [{"name": hook["name"], "clientConfig": service} for hook in self.webhooks()]
        self.api.patch(CONFIGURATION, self.configuration, {"webhooks": hooks}, style="strategic")

        def answered():
            try:
                return replica.metric("controller_runtime_webhook_requests_total")
            except KeyError:
                return 0

        before = answered()
        wait_until(
            lambda: "denied the request" in self.probe(probe_namespace) and answered() > before,
            describe=lambda: self.probe(probe_namespace) + replica.log()[-2000:],
        )

    def probe(self, namespace):
        """What the API server says to a manifest that only the webhook refuses."""
        metadata = {"name": "probe", "labels": {OWN_OPERATOR: "true"}}
        misspelt = cluster_manifest(sise=3) | {"metadata": metadata}
        try:
            self.api.create(misspelt, namespace, dry_run=True)
        except ApiError as error:
            return error.message
        return "admitted"

    def webhooks(self):
        return self.api.get(CONFIGURATION, self.configuration)["webhooks"]

    def _kubeconfig(self, url):
        path = self.sandbox.service_account_kubeconfig(self.namespace, NAME)
        config = yaml.safe_load(path.read_text())
        config["contexts"][0]["context"]["namespace"] = self.namespace
        config["clusters"][0]["cluster"]["server"] = url or self.sandbox.url
        path.write_text(yaml.safe_dump(config))
        return path

    def _helm(self, *args):
        result = subprocess.run(
            [program("helm"), *args, "--namespace", self.namespace],
            input=self._values,
            env=self.sandbox.environment,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stderr


def is_leader(replica):
    return replica.metric("leader_election_master_status") == 1
