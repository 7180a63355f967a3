"""Routines and restores over time, with an operator that may die after any write."""

import itertools

import msgspec
import pytest
from msgspec import structs

from controller.api.backups.acko import parse_backup
from controller.api.manifest.backup_status import RestoreStatus, RoutineStatus
from controller.model.clock import seconds_of, timestamp
from controller.model.orders import Connection, Result, Summary
from controller.observed.runs import Job, RunPod
from controller.plan.backups.clusters import Obstacle, Way
from controller.plan.backups.jobs import START_SECONDS, Jobs
from controller.plan.backups.restore import plan_restore
from controller.plan.backups.routine import overdue_at, plan_routine
from controller.plan.backups.runs import Seen

MIDNIGHT, HOUR = seconds_of("2026-01-05T00:00:00Z"), 3600
MADE = Summary(id="1000", kind="Full", finished=int(MIDNIGHT), records=3, bytes=9)
SUCCESS = Result(message="Backed up.", backup=MADE, kept=(MADE,), kept_count=1)


class Died(Exception):
    pass


class World:
    """One object, with the Jobs that Kubernetes has for it."""

    def __init__(self, **spec):
        self.now, self.status, self.obstacle, self.refusal = MIDNIGHT, RoutineStatus(), None, ""
        self.jobs, self.pods, self.created, self.writes_left = {}, {}, [], None
        self.edit(**spec)

    def edit(self, request="", **spec):
        spec = {"cluster": "demo", "storage": {"claim": "backups"}, **spec}
        metadata = {"name": "nightly", "annotations": {"acko.io/run-now": request}}
        [self.routine] = parse_backup({"metadata": metadata, "spec": spec}, dict).routines

    def plan(self, seen):
        return plan_routine(self.routine, self.status, seen)

    def passes(self, count=3):
        for _ in range(count):
            way = Way(self.routine.means, Connection(seeds=()), self.obstacle)
            jobs = [msgspec.convert(job, Job) for job in self.jobs.values()]
            pods = [msgspec.convert(pod, RunPod) for pod in self.pods.values()]
            seen = Seen(name="nightly", series="abc", created=MIDNIGHT, now=self.now, way=way)
            refusal = self.refusal if self.status.run else ""
            plan = self.plan(structs.replace(seen, jobs=Jobs(jobs, pods), refusal=refusal))
            try:
                self._carry_out(plan)
            except Died:
                self.writes_left = None
        return self.status

    def pod(self, **status):
        name = self.created[-1].job
        owner = {"kind": "Job", "name": name, "controller": True}
        self.pods[name] = {"metadata": {"name": name, "ownerReferences": [owner]}, "status": status}

    def container(self, **state):
        self.pod(containerStatuses=[{"name": "run", "state": state}])

    def finish(self, result=SUCCESS):
        self.container(terminated={"message": msgspec.json.encode(result).decode()})

    def _carry_out(self, plan):
        if plan.status != self.status:
            self.status = plan.status
            self._wrote()
        for job in plan.spent:
            del self.jobs[job.metadata.name]
            self.pods.pop(job.metadata.name, None)
            self._wrote()
        if plan.create and not self.refusal:
            self.jobs[plan.status.run.job] = {
                "metadata": {"name": plan.status.run.job, "creationTimestamp": timestamp(self.now)}
            }
            self.created.append(plan.status.run)
            self._wrote()

    def _wrote(self):
        if self.writes_left is not None:
            self.writes_left -= 1
            if not self.writes_left:
                raise Died


class Restoring(World):
    def __init__(self, status=None):
        super().__init__()
        self.status = status or RestoreStatus()

    def plan(self, seen):
        return plan_restore(self.status, seen)


def test_a_backup_with_no_schedule_runs_once():
    world = World()
    assert world.passes().phase == "Running"
    world.finish()
    world.now += 100 * HOUR
    status = world.passes()
    assert (status.phase, status.last_success.records, len(world.created)) == ("Completed", 3, 1)
    assert len(world.jobs) == 1, "its log stays"


@pytest.mark.parametrize("writes", range(1, 15))
def test_a_death_after_any_write_doubles_no_run_and_forgets_none(writes):
    world = World(schedule="0 * * * *")
    world.writes_left = writes
    for hour in (1, 2, 3):
        world.now = MIDNIGHT + hour * HOUR
        world.passes(5)
        world.finish()
        world.now += 60
        assert world.passes(5).phase == "Completed"
    assert world.writes_left is None, "it did not die"
    assert [run.started_at[11:16] for run in world.created] == ["01:00", "02:00", "03:00"]


@pytest.mark.parametrize("writes", range(1, 5))
def test_a_restore_runs_once_whenever_the_operator_dies(writes):
    world = Restoring()
    world.writes_left = writes
    world.passes(5)
    world.finish()
    world.passes()
    world.jobs.clear(), world.pods.clear()
    assert (world.passes().phase, len(world.created), world.writes_left) == ("Completed", 1, None)


@pytest.mark.parametrize(("phase", "after"), [("Completed", "Completed"), ("InProgress", "Failed")])
def test_a_restore_that_ako_began_is_never_run_again(phase, after):
    world = Restoring(RestoreStatus(phase=phase, job_id=7))
    assert (world.passes().phase, world.created) == (after, [])


def test_one_run_makes_up_for_all_that_were_missed():
    world = World(schedule="0 3 * * *", incrementalSchedule="@hourly", timeZone="Europe/Paris")
    assert world.passes().next_run == "2026-01-05T01:00:00Z"
    world.now += 72.5 * HOUR
    world.passes()
    world.finish()
    assert world.passes().next_run == "2026-01-08T01:00:00Z"
    assert [run.kind for run in world.created] == ["Full"]


def test_runs_never_overlap():
    world = World(schedule="* * * * *")
    world.now += 60
    world.passes()
    world.container(running={})
    world.now += HOUR
    world.edit(schedule="* * * * *", request="now")
    assert (world.passes().phase, len(world.created)) == ("Running", 1)
    world.finish()
    assert (world.passes().last_request, len(world.created), len(world.jobs)) == ("now", 2, 1)


def test_each_request_runs_once_even_while_suspended():
    world = World(schedule="@daily", suspend=True)
    for request in ("a", "a", "incremental-b"):
        world.edit(schedule="@daily", suspend=True, request=request)
        world.now += 48 * HOUR
        world.passes()
        world.finish()
        assert world.passes().phase == "Suspended"
    assert [run.kind for run in world.created] == ["Full", "Incremental"]


def test_a_run_waits_for_a_whole_cluster():
    world = World()
    world.obstacle = Obstacle("ClusterNotWhole", "Waiting.")
    assert (world.passes().reason, world.created) == ("ClusterNotWhole", [])
    world.obstacle = None
    assert world.passes().phase == "Running"


def stuck(world):
    waiting = {"reason": "ImagePullBackOff", "message": "no such image"}
    world.pod(initContainerStatuses=[{"name": "absctl", "state": {"waiting": waiting}}])
    assert "no such image" in world.passes().phase_reason
    world.now += START_SECONDS + 1


def on_a_dead_node(world):
    world.container(running={})
    next(iter(world.pods.values()))["metadata"]["deletionTimestamp"] = "2026-01-04T00:00:00Z"


def timed_out(world):
    end = {"type": "Failed", "status": "True", "reason": "DeadlineExceeded"}
    world.jobs[world.created[0].job]["status"] = {"conditions": [end]}
    world.finish(Result(failure="Interrupted", message="Its pod was stopped."))


MISHAPS = {
    "it says so": (lambda w: w.finish(Result(failure="CopiesLost", message="x")), "CopiesLost: x"),
    "killed": (lambda w: w.container(terminated={"exitCode": 137}), "Interrupted: Its pod was kil"),
    "out of memory": (
        lambda w: w.container(terminated={"exitCode": 137, "reason": "OOMKilled"}),
        "Interrupted: Its pod ran out of memory",
    ),
    "evicted": (lambda w: w.pod(phase="Failed", message="disk full"), "It last said: disk full"),
    "its Job is deleted": (lambda w: w.jobs.clear(), "was deleted"),
    "never starts": (stuck, "PodNotStarted: Its Job did not start within 15 minutes. ImagePull"),
    "on a dead node": (on_a_dead_node, "its node was lost"),
    "too slow": (timed_out, "TimedOut"),
}


@pytest.mark.parametrize(("mishap", "said"), MISHAPS.values(), ids=MISHAPS.keys())
def test_a_mishap_fails_the_run_with_its_cause_and_blocks_no_later_one(mishap, said):
    world = World()
    world.passes()
    mishap(world)
    status = world.passes()
    assert status.phase == "Failed"
    assert said in f"{status.last_failure.reason}: {status.last_failure.message}"
    world.edit(request="again")
    world.passes()
    assert list(world.jobs) == [world.created[1].job]


def test_a_job_that_kubernetes_refuses_fails_the_run():
    world = World()
    world.refusal = "exceeded quota"
    assert world.passes().phase_reason == "Kubernetes refused its Job: exceeded quota"


def test_a_backup_is_overdue_once_a_second_run_is_due():
    world = World(schedule="0 3 * * *")
    assert overdue_at(world.routine, world.status, MIDNIGHT) == MIDNIGHT + 27 * HOUR


def test_ids_rise_though_the_clock_does_not():
    world = World()
    for request in "ab":
        world.edit(request=request)
        world.passes()
        world.finish()
        world.passes()
    assert all(a.id < b.id for a, b in itertools.pairwise(world.created)) and world.created[1:]


def test_the_repeated_hour_of_autumn_repeats_no_run():
    world = World(schedule="30 1 * * *", timeZone="America/New_York")
    for minute in range(10, 14):
        world.now = seconds_of(f"2026-11-01T06:{minute}:00Z")
        world.passes()
        world.finish()
    assert len(world.created) == 1


def test_a_run_that_was_recorded_long_ago_still_gets_time_to_start():
    world = World()
    world.writes_left = 1
    world.passes(1)
    world.now += HOUR
    assert world.passes().phase == "Running"
