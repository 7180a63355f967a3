"""The look before a takeover. It changes nothing in Kubernetes, and saves what a rollback needs."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from controller.api.size import dig
from controller.cli.output import print_json, say
from controller.cli.takeover.operators import OldOperator, keepers_of, our_crds, saved_webhooks
from controller.cli.takeover.session import Session, acceptance_of, key_of
from controller.reconcile.takeover.survey import survey
from controller.takeover.differences import list_differences
from controller.takeover.estate import Estate, name_of
from controller.takeover.obstacles import list_obstacles
from controller.takeover.record import fit_to_create


class Findings(Struct, kw_only=True):
    namespace: str
    name: str
    operator: str
    obstacles: list[str]
    differences: list[str]
    warnings: list[str]


async def check(session: Session, old: OldOperator, fleet: Sequence[Estate]) -> Findings:
    target, peer = session.target, session.peer.name
    found = Findings(
        namespace=target.namespace,
        name=target.name,
        operator=peer,
        obstacles=list(_of_the_operator(session, old)),
        differences=[],
        warnings=[],
    )
    for estate in fleet:
        key = key_of(estate.manifest)
        # Once the old operator has been stopped, the others can only wait their turn.
        if estate.state != "theirs" or not (key == str(target) or old.runs):
            continue
        estate, acceptance = await survey(session.client, estate), acceptance_of(estate)
        session.kit.clusters[key] = [estate.manifest, *estate.sets.values()]
        cluster = None if acceptance.refusal else acceptance.cluster
        obstacles = list_obstacles(estate, cluster) if cluster else []
        obstacles += [acceptance.refusal.message] if acceptance.refusal else []
        if key != str(target):
            found.obstacles += (f"{key} would lose its operator too: {o}" for o in obstacles)
            continue
        found.obstacles += obstacles
        found.warnings += acceptance.warnings
        found.differences += list_differences(estate, cluster) if cluster else ()
        if tools := keepers_of([estate.manifest]) - {"Helm"}:
            found.warnings.append(
                f"{' and '.join(sorted(tools))} manages the cluster. Suspend that, or it may "
                "undo the pause."
            )
    if tools := keepers_of([*old.deployments, *old.webhooks, *old.crds]) - {"OLM"}:
        found.warnings.append(
            f"{' and '.join(sorted(tools))} installed {peer}, and an upgrade or a sync would bring "
            "it back. Suspend that, and do not uninstall it yet."
        )
    _save(session, old)
    return found


def show(session: Session, found: Findings) -> None:
    if session.as_json:
        print_json(found)
        return
    say(f"Cluster {session.target}, made by {found.operator}")
    for heading, lines in (
        ("No pod restarts now. Those that replace them later will differ:", found.differences),
        ("Warnings:", found.warnings),
        ("Obstacles:", found.obstacles),
    ):
        if lines:
            say("", heading, *(f"  - {line}" for line in lines))
    say("", f"Saved what a rollback needs in {session.kit_path}. Keep that file.")
    if not found.obstacles:
        say("Nothing is in the way. The operator will also wait until the servers have settled.")


def _of_the_operator(session: Session, old: OldOperator) -> Iterator[str]:
    if "OLM" in keepers_of(old.deployments):
        yield (
            f"OLM would start {session.peer.name} again. Pause every cluster, and then delete its "
            "Subscription and its ClusterServiceVersion, but no CRD."
        )
    ours = {name_of(crd): crd["spec"] for crd in our_crds(session.peer)}
    for crd in old.crds:
        name, wanted = name_of(crd), ours[name_of(crd)]
        served = {version["name"] for version in wanted["versions"]}
        if older := sorted(set(dig(crd, "status", "storedVersions") or ()) - served):
            yield (
                f"The CRD {name} may have objects stored as {', '.join(older)}. Write each object "
                "once more, and then remove that version from the CRD's status.storedVersions."
            )
        if crd["spec"]["scope"] != wanted["scope"]:
            yield f"The CRD {name} has another scope than ours. Upgrade {session.peer.name} first."


def _save(session: Session, old: OldOperator) -> None:
    """Add what is still there to the file. What an earlier run has removed stays in it."""
    kit = session.kit
    kit.crds |= {name_of(crd): fit_to_create(crd) for crd in old.crds}
    kit.webhooks |= saved_webhooks(old.webhooks)
    kit.replicas |= {key_of(d): n for d in old.deployments if (n := d["spec"]["replicas"])}
    kit.save(session.kit_path)
