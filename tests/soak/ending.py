"""When the faults stop, a cluster must become what its manifest says, and then be left alone.

A hold is no way around that: the user takes the way out that it names, and the wait goes on.
"""

import asyncio
import re
from collections import Counter
from itertools import groupby

from msgspec import structs

from controller.model.annotations import ALLOW_DATA_LOSS
from controller.resources import contract
from informers.resource import BUDGETS, CLAIMS, PODS, STATEFUL_SETS
from tests.soak import copies
from tests.soak.api import annotations_of, claims_of, is_ready, name_of, uid_of
from tests.soak.clock import now
from tests.soak.events import LoseStatus
from tests.soak.intent import DEFAULT_FD_MAX, GIB, NAME, UNSTARTABLE_FD_MAX
from tests.soak.process import RESYNC
from tests.soak.volumes import FIXED, LOCAL

PATIENCE = 150  # for each task: a way out that the user takes sets another
MOST_WAYS_OUT = 12
# A hold that has stood for this long is more than a moment between two steps.
HELD_FOR = 8
QUIET_FOR = 35
SEEN_WITHIN = 4  # by then the operator has seen an edit


def mended(intent, first):
    """Without the mistakes that no operator could carry out."""
    return structs.replace(
        intent,
        image=intent.image.partition("-")[0],
        fd_max=DEFAULT_FD_MAX if intent.fd_max == UNSTARTABLE_FD_MAX else intent.fd_max,
        factor=first.factor if intent.strong else intent.factor,
        size=max(intent.size, intent.quorum, first.factor if intent.strong else 1),
        unschedulable=False,
        paused=False,
        hibernated=False,
    )


def reunited(site):
    """Return the intent with the segment of most servers, so that none stays cut off."""
    segments = Counter(server.host.segment for server in site.data.servers)
    segments[site.script.start.segment] += 0.5  # to break a tie
    return structs.replace(site.intent, segment=segments.most_common(1)[0][0])


async def converge(site):
    deadline, since, last = now() + PATIENCE, now(), None
    check_restlessness, taken = _restlessness(site), 0
    while site.status.get("phase") != "Completed" or _is_unattended(site) or _shortfall(site):
        status = site.status
        check_restlessness()
        if (state := (status.get("phaseReason"), site.intent)) != last:
            since, last = now(), state
        elif now() - since > HELD_FOR and (ways_out := _WAYS_OUT.get(status.get("reason"))):
            since = now()
            if any(way_out(site) for way_out in ways_out):
                site.trace.note("user", f"takes the way out of {status['reason']}")
                site.trace.counts[f"held {status['reason']}"] += 1
                if (taken := taken + 1) <= MOST_WAYS_OUT:
                    deadline = now() + PATIENCE
        if now() > deadline:
            said = f"{status.get('reason')} ({status.get('phaseReason')})"
            site.trace.fail("stuck", f"status says {said}, and {_shortfall(site) or 'all is well'}")
        await asyncio.sleep(0.2)


def _is_unattended(site):
    """Whether status may be what an operator that has crashed left behind."""
    return now() < site.operator.back_since + SEEN_WITHIN


def _restlessness(site):
    """A check that fails if the operator writes every second, while no pod or partition moves."""
    link = site.operator.link
    writes, last_write, since, seen = link.writes, now(), now(), None
    versions = set()  # a pod that is changed in place moves too, but not back and forth

    def check():
        nonlocal writes, last_write, since, seen
        if link.writes != writes:
            writes, last_write = link.writes, now()
        found = [(uid_of(p.pod), p.server, p.resources) for p in site.kubelets.pods.values()]
        balances = (node.balance(name) for node in site.data.servers for name in node.stores)
        found += [len(balance.moves) for balance in balances if balance]
        stores = (store for node in site.data.servers for store in node.stores.values())
        found += [store.config.number("replication-factor") for store in stores]
        for pod in site.api.all(PODS):  # also those that no node has taken
            name, notes = name_of(pod), annotations_of(pod)
            versions.add((name, notes.get(contract.POD_HASH), notes.get(contract.CONFIG_HASH)))
        found.append(len(versions))
        if found != seen or now() - last_write > 1:
            since, seen = now(), found
        if now() - since > HELD_FOR:
            said = site.status.get("phaseReason")
            site.trace.fail("restless", f"the operator keeps writing: {said}")

    return check


async def stay_quiet(site):
    """Its first look at the settled cluster may still find something to tidy. No later one may."""
    link = site.operator.link
    passwords = groupby(each.password for each in (*site.earlier_intents, site.intent))
    if len(list(passwords)) > 2:
        await asyncio.sleep(RESYNC)  # only a poll shows a Secret that was changed and changed back
    await asyncio.sleep(RESYNC + 1)
    writes, passes = link.writes, site.trace.counts["pass"]
    window = site.status.get("nextMaintenanceWindow")
    # One late pass shows what the clock alone brings about, as well as many early ones would.
    site.operator.reaction_seconds = QUIET_FOR - RESYNC - 1
    await asyncio.sleep(QUIET_FOR)
    if site.trace.counts["pass"] == passes:
        site.trace.fail("stuck", "the operator no longer looks at a cluster that is complete")
    if link.writes != writes + (site.status.get("nextMaintenanceWindow") != window):
        site.trace.fail("restless", "the operator still writes to a cluster that is complete")
    if shortfall := _shortfall(site) or _leftover(site):
        site.trace.fail("incomplete", shortfall)


async def roll_without_copying(site):
    """Restart every Enterprise server in a way that keeps its data. No whole partition may move."""
    mesh, intent = site.data.mesh, site.intent
    kind = "WarmRestart" if intent.volatile_namespaces else "PodRestart"
    filled, servers = mesh.partitions_filled, set(site.data.servers)
    site.operator.reaction_seconds = site.script.reaction_seconds
    site.trace.note("user", f"asks for a last {kind}")
    site.trace.counts[f"final {kind}"] += 1
    site.want(structs.replace(intent, operation=("last", kind), refills=False))
    await converge(site)
    if servers & set(site.data.servers):
        site.trace.fail("incomplete", f"the last {kind} has left a server out")
    if copied := mesh.partitions_filled - filled:
        site.trace.fail("copied", f"a {kind} with no fault copies {copied} whole partitions")


def _shortfall(site):
    wanted, pods = site.intent.pod_names, site.kubelets.pods
    if (found := {name_of(pod) for pod in site.api.all(PODS)}) != wanted or found != pods.keys():
        return f"the pods are {sorted(found)}"
    for running in pods.values():
        if not running.server or not is_ready(running.pod):
            return f"{running.name} is not ready"
        if copies.is_doomed(site, running):
            return f"{running.name} is about to stop"
        if differing := _differences(site, running):
            return f"{running.name} has the wrong {', '.join(differing)}"
    return "" if site.data.settled else "the servers have not settled"


def _differences(site, running):
    intent, server = site.intent, running.server
    test, container = server.stores["test"], running.pod["spec"]["containers"][0]
    balance, service = server.balance("test"), server.config["service"]
    room = {"memory": 1, "block": intent.volume_gib}.get(intent.storage, intent.volume_gib - 1)
    factors = {name: s.config.number("replication-factor") for name, s in server.stores.items()}
    wanted_factors = {"test": intent.factor, "cache": intent.cache_factor}
    files, admin = test.engine.words("file"), server.metadata.get("user", "admin")
    mounts = [
        (mount["mountPath"], mount.get("subPath", ""))
        for mount in container["volumeMounts"]
        if mount["name"] == "data"
    ]
    pairs = {
        "image": (server.host.image, intent.image_name),
        "resources": (running.resources["requests"]["cpu"], str(intent.cpu)),
        "node": (running.node in intent.blocked, False),
        "namespaces": (sorted(server.stores), sorted(intent.namespaces)),
        "static setting": (test.config.number("partition-tree-sprigs"), intent.sprigs),
        "live setting": (service.number("proto-fd-max"), intent.fd_max),
        "fill delay": (service.number("migrate-fill-delay"), intent.fill_delay),
        "copies": (balance and balance.copies, min(intent.factor, intent.size)),
        "factors": (factors, {name: wanted_factors[name] for name in intent.namespaces}),
        "files": (files, [f"{intent.directory}/test.dat"] if intent.has_files else []),
        "mount": (mounts, [(intent.mount, intent.sub_path)] if intent.has_files else []),
        "cold start": (test.engine.flag("cold-start-empty"), intent.cold_start_empty),
        "segment": (server.host.segment, intent.segment),
        "security": (server.config.find("security") is not None, intent.secured),
        "password": (
            intent.secured and bool(admin and admin.has_password(intent.password)),
            intent.secured,
        ),
        "quiesce": (server.pending_quiesce, False),
        "room": (min(test.total_bytes, room * GIB), room * GIB),  # a revert shrinks no device
    }
    return [what for what, (found, wanted) in pairs.items() if found != wanted]


def _leftover(site):
    api, intent = site.api, site.intent
    served = site.oracle.written_off | site.oracle.left_behind
    for running in site.kubelets.pods.values():
        served |= copies.in_server(running.server)
    for name in intent.namespaces:
        written = copies.records_in(name, enumerate(site.data.ledgers[name].written))
        if missing := written & ~served:
            return f"{missing.bit_count()} records of {name}, which no fault lost, are not served"
    if any(not each["spec"]["replicas"] for each in api.all(STATEFUL_SETS)):
        return "an empty StatefulSet is left"
    left = [name for name in _left_claims(site) if not _is_left_out(site, name)]
    if intent.cascade and left:
        return f"the claims {left} are left"
    if live := [name for name in left if _has_live_records(site, name)]:
        return f"{live[0]} is left with old records, and not marked as stale"
    safe_to_evict = all(intent.copies[name] > 1 for name in intent.volatile_namespaces)
    safe_to_evict &= not (intent.unsaved_namespaces and 1 < intent.size <= intent.quorum)
    if safe_to_evict and not api.all(BUDGETS)[0]["status"]["disruptionsAllowed"]:
        return "the budget allows no eviction"
    return ""


def _left_claims(site):
    in_use = {name for pod in site.api.all(PODS) for name in claims_of(pod).values()}
    return [name for name in site.api.objects[CLAIMS] if name not in in_use]


def _has_live_records(site, name):
    claim = site.api.get(CLAIMS, name)
    marked = annotations_of(claim).get(contract.VOLUME_STATE) == contract.STALE
    return not marked and (volume := site.volumes.of(claim)) and copies.on_volume(volume)


def _is_left_out(site, name):
    """A claim of a deleted cluster that its successor never mounted stays as it was."""
    cluster = uid_of(site.api.get(site.clusters, NAME))
    return site.volumes.last_cluster.get(uid_of(site.api.get(CLAIMS, name)), cluster) != cluster


def _restore_shape(site):
    """Of the cluster that was deleted, if some manifest had a pod for each of its volumes."""
    counts = site.trace.counts
    tried = counts["shape restored"] >= counts["DeleteCluster"]
    if tried or "an earlier cluster" not in site.status["phaseReason"]:
        return False
    live = {n.removeprefix("data-") for n in _left_claims(site) if _has_live_records(site, n)}
    for earlier in reversed(site.earlier_intents):
        shape = {"size": earlier.size, "racks": earlier.racks}
        intent = mended(structs.replace(site.intent, **shape), site.script.start)
        if live <= intent.pod_names and intent != site.intent:
            counts["shape restored"] += 1
            site.want(intent)
            return True
    return False


def _allow_loss(site):
    """Set the annotation if status names it. One that is there already is removed first."""
    said = [site.status["phaseReason"], *(c.get("message", "") for c in site.status["conditions"])]
    if not any(ALLOW_DATA_LOSS in message for message in said):
        return False
    if site.intent.allow_loss:
        site.want(structs.replace(site.intent, allow_loss=False))
        site.spawn(_allow_loss_again(site))
    else:
        site.want(structs.replace(site.intent, allow_loss=True))
    return True


async def _allow_loss_again(site):
    await asyncio.sleep(SEEN_WITHIN)
    site.trace.note("user", "sets the annotation again")
    site.want(structs.replace(site.intent, allow_loss=True))


def _accept_hold(site):
    """Only one that has a cause: a single copy, a dropped namespace, or a fault."""
    return bool(site.oracle.consent.at_stake()) and _allow_loss(site)


def _delete_left_claims(site):
    """Only after a fault, or for a pod that was cut off, which can take writes until it stops.

    Once the user has accepted such a pod's loss, those that left beside it may have a last copy.
    """
    consent, segments = site.oracle.consent, site.kubelets.segments
    left = (name.removeprefix("data-") for name in _left_claims(site))
    was_cut_off = any(segments[pod] - {site.intent.segment} for pod in left)
    accepted = consent.losses and consent.at_stake() == copies.EVERYTHING
    if not (site.oracle.faults or accepted or was_cut_off):
        return False
    with site.oracle.giving_up():
        for name in _left_claims(site):
            site.api.delete(CLAIMS, name)
    return True


def _revise(site):
    """Only where status offers it, and some edit asked for claims that cannot be had."""
    if "revision" not in site.status["phaseReason"]:
        return False
    intent = site.intent
    sizes = [each.volume_gib for each in (*site.earlier_intents, intent)]
    if max(sizes) == (min(sizes) if intent.storage_class == FIXED else intent.volume_gib):
        return False
    racks = tuple((rack, f"w{len(sizes)}") for rack, _ in intent.racks)
    site.want(structs.replace(intent, racks=racks))
    return True


def _keep_first_factor(site):
    """An edit that came before any pod was made has fixed a consistent namespace's factor."""
    stores = (server.stores["test"] for server in site.data.servers)
    factors = {store.config.number("replication-factor") for store in stores}
    # With no server to ask, the user goes by what status says.
    factors = factors or set(map(int, re.findall(r"test is (\d)", site.status["phaseReason"])))
    if not factors and (applied := site.status.get("aerospikeConfig")):
        factors = {applied["namespaces"][0]["replication-factor"]}
    edited_unbuilt = not site.script.created_first or site.trace.counts["DeleteCluster"]
    if not edited_unbuilt or not site.intent.strong or len(factors) != 1:
        return False
    [factor], intent = factors, site.intent
    site.want(structs.replace(intent, factor=factor, size=max(intent.size, factor)))
    return site.intent != intent


def _free_stranded_pods(site):
    """A pod waits for a local volume that it cannot reach, until the user gives that up."""
    intent = site.intent
    if intent.storage_class != LOCAL or all(p["spec"].get("nodeName") for p in site.api.all(PODS)):
        return False
    if intent.recovers_local:
        return _allow_loss(site)
    site.want(structs.replace(intent, recovers_local=True))
    return True


def _bring_back(site):
    return "back first" in site.status["phaseReason"] and _free_stranded_pods(site)


def _revive(site):
    servers = site.data.servers
    if not any((balance := node.balance("test")) and balance.dead for node in servers):
        return _free_stranded_pods(site)
    for command in ("revive:namespace=test", "recluster:"):
        for node in servers:
            if node.listening:
                node.info(command)
    return True


def _restore_racks(site):
    """Only where status asks for it, and names a pod that really is of a rack that has gone."""
    message = site.status["phaseReason"]
    if "restore its rack" not in message.lower():
        return False
    set_name = re.search(rf"({NAME}-\S+)-\d+", message)[1]
    if set_name in site.intent.set_names:
        return False
    earlier = [each for each in site.earlier_intents if set_name in each.set_names]
    sizes = [each.volume_gib for each in (*earlier, site.intent)]  # its files cannot shrink
    gib = max(sizes)
    if site.intent.storage_class == FIXED:  # nor can its claims grow from what they were made with
        claim = site.api.find(CLAIMS, f"data-{set_name}-0")
        gib = int(claim["spec"]["resources"]["requests"]["storage"][:-2]) if claim else sizes[0]
    racks = dict(earlier[-1].racks)
    # A rack that left now would be in the way of the roster, or be asked back as the last one was.
    if site.status["reason"] == "RosterPending" or site.trace.counts["racks restored"]:
        racks = dict(site.intent.racks) | racks
    site.trace.counts["racks restored"] += 1
    size = max(site.intent.size, len(racks)) if site.intent.strong else site.intent.size
    shape = {"racks": tuple(racks.items()), "size": size}
    site.want(structs.replace(site.intent, **shape, volume_gib=gib))
    return True


def _revert_security(site):
    """Only if one manifest cannot restore the racks, for their revisions or sizes of volume."""
    if "revert the change of security" not in (message := site.status["phaseReason"]):
        return False
    racks = [name.split("-")[1] for name in site.api.objects[STATEFUL_SETS]]
    tried = site.trace.counts["held RosterPending"]
    revised = tried >= 2 and racks.count(message.split("-")[1]) > 1
    sizes = {claim["spec"]["resources"]["requests"]["storage"] for claim in site.api.all(CLAIMS)}
    if not (revised or (site.intent.storage_class == FIXED and len(sizes) > 1 and not tried)):
        return False
    site.want(structs.replace(site.intent, secured=not site.intent.secured))
    return True


def _restore_security(site):
    """Only if the revert came too late, when the users were there and cannot be left unmanaged."""
    if (
        site.intent.secured
        or "aerospikeAccessControl: cannot be removed" not in site.status["phaseReason"]
    ):
        return False
    site.want(structs.replace(site.intent, secured=True))
    return True


def _may_have_lost_config(site):
    """Whether a ConfigMap was deleted, and the operator may not have remembered it."""
    counts = site.trace.counts
    forgetful = counts["operator crash"] or not site.operator.remembers_config_maps
    return bool(counts["DeleteConfigMaps"] and forgetful)


def _restore_config(site):
    """Restore a rack only if its pods cannot start, as its ConfigMap was lost."""
    return _may_have_lost_config(site) and _restore_racks(site)


def _cannot_start(intent):
    return "-" in intent.image or intent.unschedulable or intent.fd_max == UNSTARTABLE_FD_MAX


def _restore_broken_rack(site):
    """Only if a retired pod cannot start, on a template that had one of the user's mistakes."""
    broken = {n for each in site.earlier_intents if _cannot_start(each) for n in each.set_names}
    named = re.search(rf"({NAME}-\S+)-\d+", site.status["phaseReason"])
    if named is None or named[1] not in broken:
        return False
    running = site.kubelets.pods.get(named[0])
    return not (running and running.server) and _restore_racks(site)


def _restore_file_size(site):
    """Only where a lost config keeps the operator from refusing a smaller `filesize` outright."""
    if not _may_have_lost_config(site) or "filesize" not in site.status["phaseReason"]:
        return False
    before, gib = site.intent, max(each.volume_gib for each in site.earlier_intents)
    site.want(structs.replace(before, volume_gib=max(gib, before.volume_gib)))
    return site.intent != before


def _revert_mounts(site):
    """Only where a pod cannot return first, for a lost ConfigMap or a mistake in its template.

    Each earlier setting is tried once, the latest first.
    """
    intents, counts = (*site.earlier_intents, site.intent), site.trace.counts
    excused = _may_have_lost_config(site) or any(map(_cannot_start, intents))
    if not excused or len(site.data.servers) == len(site.api.all(PODS)):
        return False
    fields = "mount", "sub_path", "cold_start_empty"
    had = dict.fromkeys(tuple(getattr(each, name) for name in fields) for each in intents[::-1])
    if counts["mounts reverted"] >= len(had) - 1:
        return False
    counts["mounts reverted"] += 1
    kept = list(had)[counts["mounts reverted"]]
    site.want(structs.replace(site.intent, **dict(zip(fields, kept, strict=True))))
    return True


def _reunite(site):
    """Revert to the segment of the oldest pod, if a later edit has cut the others off from it."""
    running = [pod for pod in site.kubelets.pods.values() if pod.server]
    if len({pod.server.host.segment for pod in running}) < 2:
        return False
    oldest = min(running, key=lambda pod: int(uid_of(pod.pod)[1:]))
    intent = structs.replace(site.intent, segment=oldest.server.host.segment)
    if intent == site.intent:
        return False
    site.want(intent)
    return True


def _reunite_if_told(site):
    return "do not form one cluster" in site.status["phaseReason"] and _reunite(site)


def _remove_ledger(site):
    site.spawn(LoseStatus("progress").happen(site))
    return True


def _maintain_now(site):
    """Only if the window is too far off to wait for."""
    if site.intent.window == "1" and now() < 60:
        return False
    site.want(structs.replace(site.intent, maintain_now=True))
    return True


_WAYS_OUT = {
    "OutsideMaintenanceWindow": [_maintain_now],
    "NodeJoining": [_reunite, _restore_racks],
    "LedgerUnreadable": [_remove_ledger],
    "DataLossHeld": [
        _restore_shape,
        _restore_config,
        _accept_hold,
        _restore_file_size,
        _restore_broken_rack,
        _revert_mounts,
    ],
    "NoRoomHeld": [_bring_back, _accept_hold],
    "ClaimRetained": [_delete_left_claims],
    "InvalidSpec": [_revise, _keep_first_factor, _restore_security],
    "ExpansionRefused": [_revise],
    "PodFailing": [_restore_racks],
    "RosterPending": [_revert_security, _restore_racks],
    "NodeLoading": [_restore_racks],
    "WaitingForCapacity": [_reunite_if_told, _free_stranded_pods, _restore_racks],
    "PartitionsUnavailable": [_revive, _restore_racks],
}
