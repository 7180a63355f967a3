"""Tables of what the planner does to an ideal cluster, given an edit and some faults.

They know the planner only as `plan(picture)`, so they hold however its rules are arranged.
"""

import copy

import pytest
from msgspec.structs import replace

from controller.forecast.world import World
from controller.plan import steps
from controller.plan.planner import plan
from tests.unit.api.builders import lowered
from tests.unit.manifest import Manifest
from tests.unit.plan.driving import running

NOW = 100_000  # long after every start and every timeout
MOST_PASSES = 300


def table(rows):
    """Parametrise a test by rows, each a name for a case and what is expected of it."""
    return pytest.mark.parametrize(("case", "expected"), rows.values(), ids=rows.keys())


class Case:
    """A settled cluster with records, from the fields of `Manifest`, and what happens to it."""

    def __init__(self, *, exists=True, **fields):
        self._first = Manifest(**fields)
        self._exists = exists
        self._stages = []

    def then(self, *faults, **edit):
        """Edit the manifest, and let the planner work until it rests. The faults last so long."""
        longer = copy.copy(self)
        longer._stages = [*self._stages, (faults, edit)]
        return longer

    def story(self):
        """What the planner does in the last stage, and then why it stops."""
        acts, last, _ = self._play()
        told = [line for act in acts for line in _told(act)]
        return [*told, getattr(last.outcome, "reason", type(last.outcome).__name__)]

    def acts(self, kind):
        return [act for act in self._play()[0] if isinstance(act, kind)]

    def clearances(self):
        """The guard's word on each step that it let through."""
        return self._play()[2]

    def last_plan(self):
        return self._play()[1]

    def _play(self):
        manifest = self._first
        world = running(_cluster(manifest)) if self._exists else World()
        for faults, edit in self._stages or [((), {})]:
            manifest = replace(manifest, **edit)
            played = _until_at_rest(world, _cluster(manifest), faults)
        return played


def _cluster(manifest):
    return replace(lowered(manifest.manifest()), uid="first")


def _until_at_rest(world, cluster, faults):
    acts, cleared, picture, planned = [], [], None, None
    first_uids = {name: pod.metadata.uid for name, pod in world.kubernetes.pods.items()}
    for _ in range(MOST_PASSES):
        before, picture = picture, _picture(world, cluster, faults, first_uids)
        if picture == before:
            return acts, planned, cleared
        planned = plan(picture)
        # A tip changes nothing here, so it would be given for ever, and put off every step.
        chores = tuple(chore for chore in planned.chores if not isinstance(chore, steps.Tip))
        acts += world.carry_out(picture, replace(planned, chores=chores))
        if isinstance(planned.outcome, steps.Cleared) and acts[-1:] == [planned.outcome.act]:
            cleared.append(planned.outcome)
    pytest.fail(f"the planner never rests: {acts[-10:]}")


def _picture(world, cluster, faults, first_uids):
    pods = world.kubernetes.pods
    for fault in faults:
        for name, pod in pods.items():
            pods[name] = fault.on_pod(pod, is_new=pod.metadata.uid != first_uids.get(name))
    world.servers.follow_pods(world.kubernetes, cluster.dialect)
    picture = replace(world.picture(cluster), now=NOW)
    for fault in faults:
        picture = fault.on_picture(picture)
    return picture


def _names(refs):
    return " ".join(ref.name for ref in refs)


def _told(act):
    """Put an act into words, unless it is mere bookkeeping."""
    match act:
        case steps.Grow():
            yield f"add {' '.join(act.pods)}"
        case steps.Shrink():
            yield f"remove {' '.join(act.pods)}"
        case steps.Restart():
            claims = f" without {_names(act.claims)}" if act.claims else ""
            yield f"{'warm' if act.warm else 'restart'} {_names(act.pods)}{claims}"
        case steps.ReleaseClaims():
            yield from (f"delete {claim.name}" for claim in act.delete)
            yield from (f"keep {claim.name}" for claim in act.keep)
        case steps.ExpandClaim():
            yield f"expand {act.claim.name} to {act.size}"
        case steps.OrderCleaning():
            yield f"clean {act.pod.name}"
        case steps.Reconfigure():
            yield f"reconfigure {act.pod.name}"
        case steps.SetFactors():
            yield f"set factor on {' '.join(act.changes)}"
        case steps.Quiesce():
            yield f"quiesce {' '.join(act.pods)}"
        case steps.UndoQuiesce():
            yield f"unquiesce {' '.join(act.pods)}"
        case steps.SetRoster():
            yield from (f"roster {' '.join(sorted(nodes))}" for nodes in act.rosters.values())
