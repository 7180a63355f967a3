"""Carries out plans on an ideal cluster, in the order that `reconcile` does on a real one."""

from collections.abc import Iterator
from typing import assert_never

import msgspec
from msgspec.structs import replace

from controller.database.config.tree import is_secured
from controller.forecast.kubernetes import Kubernetes
from controller.forecast.servers import Servers, settings_of
from controller.model.annotations import ALLOW_DATA_LOSS
from controller.model.cluster import Cluster
from controller.model.dialect import KIND
from controller.observed.objects import Claim
from controller.observed.pods import MENDED_AT, Owner, Resources
from controller.plan import steps
from controller.plan.ledger.entries import Ledger
from controller.plan.state.picture import Picture
from controller.plan.state.targets import TargetMemo
from controller.plan.steps import Cleared, Doable, Plan, Step, act_of
from controller.plan.volumes.claims import released_annotations
from controller.plan.volumes.expansion import REQUESTED, RESIZE
from controller.resources.claims import build_claim
from controller.resources.contract import BUDGETED, CONFIG_HASH, REFILL, SIZE_FILE, VOLUME_ORDERS


class World:
    def __init__(self) -> None:
        self.kubernetes = Kubernetes()
        self.servers = Servers()
        self.ledger = Ledger()
        self.accepted_size = 0
        self._loss_named_in: int | None = None  # a generation
        self._target_memo = TargetMemo()

    def picture(self, cluster: Cluster) -> Picture:
        kubernetes = self.kubernetes
        control = cluster.access_control if is_secured(cluster.racks[0].config) else None
        return Picture(
            cluster=cluster,
            target_memo=self._target_memo,
            ledger=self.ledger,
            accepted_size=self.accepted_size,
            loss_named=self._loss_named_in == cluster.generation,
            sets=dict(kubernetes.sets),
            pods=dict(kubernetes.pods),
            claims=dict(kubernetes.claims),
            config_maps=dict(kubernetes.config_maps),
            budget=kubernetes.budget,
            replies=self.servers.replies(),
            access=msgspec.json.encode(control).decode() if control else "",
        )

    def carry_out(self, picture: Picture, plan: Plan) -> list[Doable]:
        """Returns what was done. A step rests on the picture, so it waits out any other write."""
        cluster, outcome = picture.cluster, plan.outcome
        self.ledger, self.accepted_size = plan.ledger, plan.size
        offered = isinstance(outcome, steps.Wait) and ALLOW_DATA_LOSS in outcome.message
        self._loss_named_in = cluster.generation if offered else None
        self._converge(cluster, plan)
        acts = [self._take(picture, chore) for chore in plan.chores]
        quiet = not acts and not any(self._rewritten(picture))
        if isinstance(outcome, steps.Grow) or (isinstance(outcome, Step | Cleared) and quiet):
            acts.append(self._take(picture, outcome))
        self.kubernetes.follow_sets()
        self.servers.follow_pods(self.kubernetes, cluster.dialect)
        return acts

    def update_like(self, example: str, pod: str, *, restarted: bool) -> None:
        """Give a pod the spec and the settings of one that has had its turn. Its process stays."""
        self.kubernetes.update_like(example, pod)
        self.servers.update_like(example, pod)
        if restarted and (operation := self.ledger.operation):
            targets = {name: run for name, run in operation.targets.items() if name != pod}
            self.ledger = replace(self.ledger, operation=replace(operation, targets=targets))

    def _rewritten(self, picture: Picture) -> Iterator[bool]:
        yield self.kubernetes.budget != picture.budget
        yield self.kubernetes.sets != picture.sets
        yield self.kubernetes.config_maps != picture.config_maps

    def _converge(self, cluster: Cluster, plan: Plan) -> None:
        if cluster.max_unavailable is None:
            if plan.racks is not None:
                self.kubernetes.budget = None
        elif plan.allowance and (self.kubernetes.budget or plan.racks is not None):
            self.kubernetes.set_budget(plan.allowance.min_available)
        for objects in plan.racks or ():
            self.kubernetes.apply_rack(cluster, objects)

    def _take(self, picture: Picture, planned: steps.Chore | Step | Cleared) -> Doable:
        for act in (*(planned.notes if isinstance(planned, Cleared) else ()), act_of(planned)):
            self._do(picture, act)
        return act

    def _do(self, picture: Picture, act: Doable) -> None:
        cluster, kubernetes, servers = picture.cluster, self.kubernetes, self.servers.running
        match act:
            case steps.PatchPod():
                kubernetes.patch_pod(act.pod.name, act.annotations, act.labels)
            case steps.LeaveBudget():
                kubernetes.patch_pod(act.pod.name, {}, {BUDGETED: None})
            case steps.SetGate():
                kubernetes.set_gate(act.pod.name, is_open=act.open, message=act.message)
            case steps.OrderCleaning():
                kubernetes.patch_pod(act.pod.name, {VOLUME_ORDERS: " ".join(act.orders)})
            case steps.Refill():
                verdict = " ".join((str(int(picture.now)), *act.orders))
                kubernetes.patch_pod(act.pod.name, {REFILL: verdict})
            case steps.SeeOff():
                pass  # its notes are all that it writes
            case steps.CreateClaim():
                built = build_claim(cluster, act.rack, act.volume, act.pod)
                kubernetes.create_claim(built["metadata"]["name"], msgspec.convert(built, Claim))
            case steps.PatchClaim():
                kubernetes.annotate_claim(act.claim.name, act.annotations, act.labels)
                if act.owned is not None:
                    owner = Owner(kind=KIND, name=cluster.name, uid=cluster.uid)
                    kubernetes.set_claim_owners(act.claim.name, (owner,) if act.owned else ())
            case steps.ExpandClaim():
                kubernetes.annotate_claim(act.claim.name, {RESIZE: REQUESTED})
                kubernetes.expand_claim(act.claim.name, act.size)
            case steps.DeleteUnboundClaim():
                del kubernetes.claims[act.claim.name]
            case steps.DeleteSet():
                del kubernetes.sets[act.set.name]
            case steps.DeleteConfigMap():
                del kubernetes.config_maps[act.config_map.name]
            case steps.UpdateScripts(config_map=steps.Ref(name=name), data=data):
                found = kubernetes.config_maps[name]
                kubernetes.config_maps[name] = replace(
                    found, has_scripts=True, size=data[SIZE_FILE]
                )
            case steps.TakeOver():
                pass  # no other operator has been here
            case steps.SetFillDelay():
                servers[act.pod].fill_delay = act.seconds
            case steps.UndoQuiesce():
                for pod in act.pods:
                    servers[pod].quiesced = False
            case steps.Tip() | steps.ForgetDeparted():
                pass  # ideal nodes find and forget each other by themselves
            case steps.Shrink():
                kubernetes.scale(act.set.name, act.replicas)
            case steps.Restart():
                self._restart(act)
            case steps.Resize():
                kubernetes.resize(act.pod.name, msgspec.convert(act.resources, Resources))
            case steps.Hibernate() | steps.Wake():
                for ref, had in act.sets.items():
                    kubernetes.hibernate(ref.name, had, asleep=isinstance(act, steps.Hibernate))
            case steps.ReleaseClaims():
                for claim in act.keep:
                    notes = released_annotations(picture.claims[claim.name])
                    kubernetes.annotate_claim(claim.name, notes)
                for claim in act.delete:
                    del kubernetes.claims[claim.name]
            case steps.Reconfigure(pod=steps.Ref(name=pod)):
                kubernetes.patch_pod(pod, {CONFIG_HASH: act.config_hash})
                if act.while_down:
                    kubernetes.patch_pod(pod, {MENDED_AT: str(int(picture.now))})
                else:
                    servers[pod].take(settings_of(kubernetes, picture.cluster.dialect, pod))
            case steps.SetFactors():
                for pod in act.changes:
                    servers[pod].factors.update(self.ledger.factors)
            case steps.Quiesce():
                for pod in act.pods:
                    servers[pod].quiesced = True
            case steps.SetRoster():
                self.servers.rosters.update(act.rosters)
            case steps.SyncAccess():
                self.ledger = replace(self.ledger, access=picture.access)
            case steps.Grow():
                pass  # its replicas were applied with the racks
            case steps.Recluster() | steps.ResetHeartbeat():
                pass  # ideal nodes form anew by themselves
            case _:
                assert_never(act)

    def _restart(self, step: steps.Restart) -> None:
        for claim in step.claims:
            del self.kubernetes.claims[claim.name]
        for pod in step.pods:
            if step.warm is None:
                del self.kubernetes.pods[pod.name]
            else:
                self.kubernetes.patch_pod(pod.name, {**step.warm, MENDED_AT: None})
                self.kubernetes.restart_server(pod.name)
