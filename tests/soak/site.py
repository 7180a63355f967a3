"""Everything that one history runs on."""

from random import Random

from controller.model.annotations import ALLOW_DATA_LOSS
from controller.model.dialect import DIALECTS
from controller.reconcile.observe.manifest import clusters_resource
from informers.resource import SECRETS
from tests.sandbox.asd.timings import Timings
from tests.sandbox.asd.world import World
from tests.soak.api import NAMESPACE, Api, annotations_of
from tests.soak.clock import now
from tests.soak.controllers import Controllers
from tests.soak.intent import NAME
from tests.soak.kubelets import Kubelets
from tests.soak.oracle import Oracle
from tests.soak.process import Operator
from tests.soak.volumes import Volumes

NODES = 6


class Site:
    def __init__(self, script, trace, spawn):
        self.script = script
        self.trace, self.spawn = trace, spawn
        self.intent = script.start
        self.earlier_intents = []
        self.world = World(now, Timings(load=script.load_seconds))
        self.data = self.world.cluster(NAMESPACE)
        self.data.migration_seconds = script.migration_seconds
        self.api = Api()
        self.volumes = Volumes(self)
        self.kubelets = Kubelets(self)
        self.controllers = Controllers(self)
        self.oracle = Oracle(self)
        self.operator = Operator(self)
        self.clusters = clusters_resource(DIALECTS[self.intent.group])

    def random(self, purpose):
        """One stream each, so that a change in one part does not reshuffle the others."""
        return Random(f"{self.script.seed} {purpose}")

    def start(self):
        for _ in range(NODES):
            self.kubelets.add_node()
        self.apply_manifest()
        self.spawn(self.volumes.run())
        self.spawn(self.kubelets.run())
        self.spawn(self.controllers.run_stateful_sets())
        self.spawn(self.controllers.run_scheduler())
        self.spawn(self.controllers.run_budgets())
        self.spawn(self.controllers.run_garbage_collector())
        self.spawn(self.operator.keep_running())

    def want(self, intent):
        self.earlier_intents.append(self.intent)
        self.intent = intent
        self.apply_manifest()

    def apply_manifest(self):
        stored = self.api.find(self.clusters, NAME)
        if stored is None or ALLOW_DATA_LOSS not in annotations_of(stored):
            self.oracle.consent.renew()
        if self.intent.secured:
            self.api.apply(SECRETS, self.intent.secret())
        self.api.apply(self.clusters, self.intent.manifest())

    @property
    def status(self):
        """Empty until it is about the newest edit."""
        cluster = self.api.get(self.clusters, NAME)
        current = cluster["status"].get("observedGeneration") == cluster["metadata"]["generation"]
        return cluster["status"] if current else {}
