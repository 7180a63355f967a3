"""A picture, with the conclusions that several rules share."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from controller.database.client.facts import NamespaceFacts
from controller.database.config.tree import Namespace
from controller.model.cluster import Cluster
from controller.observed.objects import Claim
from controller.plan.ledger.entries import Ledger
from controller.plan.ledger.stores import Custody, Store
from controller.plan.state.claim_notes import USED_BY
from controller.plan.state.locate import stores_of
from controller.plan.state.members import Member, list_members
from controller.plan.state.picture import Picture
from controller.plan.state.targets import Target
from controller.plan.steps import SafeCheck

# Every server is outside its cluster for a moment when it starts.
JOIN_GRACE_SECONDS = 30


@dataclass(frozen=True)
class Situation:
    picture: Picture

    @property
    def cluster(self) -> Cluster:
        return self.picture.cluster

    @property
    def ledger(self) -> Ledger:
        return self.picture.ledger

    @cached_property
    def targets(self) -> Mapping[str, Target]:
        return self.picture.target_memo.targets_of(self.cluster, self.ledger.factors)

    @cached_property
    def members(self) -> tuple[Member, ...]:
        return list_members(self.picture, self.targets)

    @cached_property
    def running(self) -> tuple[Member, ...]:
        return tuple(member for member in self.members if member.running)

    @cached_property
    def away(self) -> list[Member]:
        """Those that the manifest wants, and that do not run."""
        return [member for member in self.members if not member.running and not member.surplus]

    @cached_property
    def voters(self) -> tuple[Member, ...]:
        """The running servers that have to agree."""
        return tuple(member for member in self.running if not self.forced_off(member))

    @cached_property
    def sharing(self) -> tuple[Member, ...]:
        """The running servers but for those that a user has quiesced, which take no share."""
        return tuple(m for m in self.running if m.name in self.ledger.quiesced or not m.quiesced)

    @cached_property
    def wanted_pods(self) -> frozenset[str]:
        return frozenset(name for target in self.targets.values() for name in target.rack.pod_names)

    @cached_property
    def wanted_on_disks(self) -> tuple[Namespace, ...]:
        """Each rack's namespaces that the manifest puts on files or devices."""
        wanted = (n for target in self.targets.values() for n in target.namespaces)
        return tuple(n for n in wanted if n.files or n.devices)

    @cached_property
    def agreement(self) -> SafeCheck | None:
        """Set if the running servers form one cluster that has finished migrating."""
        return agreement_among(self.voters)

    @cached_property
    def formed(self) -> bool:
        """The running servers form one cluster, whether or not it is stable."""
        voters = self.voters
        views = {
            (m.facts.cluster_key, m.facts.cluster_size, m.facts.migrate_allowed)
            if m.facts
            else None
            for m in voters
        }
        view = views.pop() if len(views) == 1 else None
        return view is not None and view[1:] == (len(voters), True)

    @property
    def budget_shut(self) -> bool:
        """The disruption budget asks for every pod, so that it grants no new eviction."""
        wanted = self.picture.budget.min_available if self.picture.budget else None
        return isinstance(wanted, int) and wanted >= len(self.members)

    def forced_off(self, member: Member) -> bool:
        """The user has given up on its rack with `forceBlockFromRoster`, and it is gone."""
        blocked = member.target is not None and member.target.rack.blocked_from_roster
        return blocked and not member.joined

    def has_used(self, claim: Claim) -> bool:
        """Whether a pod of this cluster has had the claim, and not of an earlier namesake."""
        return claim.metadata.annotations.get(USED_BY) == self.cluster.uid

    def stays_out(self, member: Member) -> bool:
        """Whether its server says that it is outside any cluster, and has had its time to join."""
        outside = member.pod is not None and member.facts is not None and not member.joined
        return outside and not self.just_started(member)

    def just_started(self, member: Member) -> bool:
        """Whether its server has started so lately that it cannot be expected to have joined."""
        return self.picture.now - self.up_since(member) <= JOIN_GRACE_SECONDS

    def up_since(self, member: Member) -> float:
        """Return when its server started, or, if that was slow to load, when it first answered."""
        if member.pod is None:
            return -math.inf
        loaded = self.ledger.loaded.get(member.run, 0) if self.ledger.loaded else 0
        return loaded or member.pod.server_started

    def named(self, pods: Iterable[str]) -> list[Member]:
        return [self._by_name[pod] for pod in pods]

    def stores_of(self, member: Member) -> Mapping[str, Store]:
        """Return the stores of a member's pod, by namespace."""
        return self._stores.get(member.name, {})

    def stores(self, namespace: str) -> Mapping[str, Store]:
        """Return the store that each pod has for a namespace, whether or not its server runs."""
        return self._stores_by_namespace.get(namespace, {})

    def custody(self, namespace: str) -> Custody:
        return self.ledger.custody.get(namespace, Custody())

    def in_use(self, namespace: str) -> frozenset[Store]:
        """Return the stores that a server runs on."""
        return self._in_use.get(namespace, frozenset())

    def serving(self, namespace: str) -> frozenset[Store]:
        """Return the stores whose servers have joined a cluster, and are not about to stop."""
        return self._serving.get(namespace, frozenset())

    @cached_property
    def has_served(self) -> frozenset[str]:
        """The pods that are in a cohort."""
        cohorts = (cohort for held in self.ledger.custody.values() for cohort in held.cohorts)
        return frozenset(store.pod for cohort in cohorts for store in cohort.stores)

    def of_set(self, name: str) -> list[Member]:
        return [member for member in self.members if member.set_name == name]

    def replicas(self, name: str) -> int:
        """Pods that outlived their StatefulSet count, so that a new one takes them all back."""
        stateful_set = self.picture.sets.get(name)
        if stateful_set is not None:
            return stateful_set.replicas
        return max((m.ordinal + 1 for m in self.of_set(name) if not m.departing), default=0)

    def copies(self, namespace: str) -> int:
        """How many running nodes hold each partition, once they agree."""
        return self._copies.get(namespace, 0)

    def only_copies(self, member: Member) -> list[str]:
        """The namespaces in which it has records that no other running node has."""
        return [n.name for n in member.namespaces if n.objects and self.copies(n.name) < 2]

    @cached_property
    def served(self) -> Mapping[str, Sequence[NamespaceFacts]]:
        """What the running nodes say of each namespace."""
        found: dict[str, list[NamespaceFacts]] = {}
        for member in self.running:
            for facts in member.namespaces:
                found.setdefault(facts.name, []).append(facts)
        return found

    @cached_property
    def _by_name(self) -> Mapping[str, Member]:
        return {member.name: member for member in self.members}

    @cached_property
    def _stores(self) -> Mapping[str, Mapping[str, Store]]:
        return {m.name: stores_of(self.picture, m) for m in self.members if m.pod}

    @cached_property
    def _stores_by_namespace(self) -> Mapping[str, Mapping[str, Store]]:
        found: dict[str, dict[str, Store]] = {}
        for pod, stores in self._stores.items():
            for name, store in stores.items():
                found.setdefault(name, {})[pod] = store
        return found

    @cached_property
    def _in_use(self) -> Mapping[str, frozenset[Store]]:
        return {
            name: frozenset(stores[m.name] for m in self.running if m.name in stores)
            for name, stores in self._stores_by_namespace.items()
        }

    @cached_property
    def _serving(self) -> Mapping[str, frozenset[Store]]:
        found: dict[str, set[Store]] = {}
        for member in self.running:
            for facts in member.namespaces if member.joined and not member.departing else ():
                found.setdefault(facts.name, set()).add(self._stores[member.name][facts.name])
        return {name: frozenset(stores) for name, stores in found.items()}

    @cached_property
    def _copies(self) -> Mapping[str, int]:
        return {name: _copies_among(found) for name, found in self.served.items()}


def agreement_among(voters: Sequence[Member]) -> SafeCheck | None:
    """Return the safe check if these servers are stable together, and none is about to stop.

    A pod that is being deleted passes the check until its process stops.
    """
    return None if any(member.departing for member in voters) else stable_together(voters)


def stable_together(voters: Sequence[Member]) -> SafeCheck | None:
    """Return the safe check if exactly these servers form a cluster that has finished migrating.

    Migration counts read zero for seconds after a node leaves or joins, so they prove nothing.
    Only one stable key, from every one of them and at exactly their number, does.
    """
    keys = {
        member.facts.stable_key if member.facts and member.facts.cluster_size == len(voters) else ""
        for member in voters
    }
    if len(keys) != 1 or "" in keys:
        return None
    return SafeCheck(pods=tuple(member.name for member in voters), key=keys.pop())


def _copies_among(found: Sequence[NamespaceFacts]) -> int:
    if any(facts.quiesced for facts in found):
        # The server does not count a quiesced node, which keeps what it had.
        return min(len(found), *(facts.replication_factor for facts in found))
    return max(facts.effective_replication_factor for facts in found)


def names(members: Iterable[Member]) -> str:
    """For messages: a few names, and a count of the rest."""
    listed = [member.name for member in members]
    rest = f" and {len(listed) - 4} more" if len(listed) > 4 else ""
    return ", ".join(listed[:4]) + rest
