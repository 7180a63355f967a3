"""What is left to wait for once no step is due."""

from collections.abc import Mapping

from controller.plan.pods.addresses import address_wait
from controller.plan.pods.sidecars import sidecar_wait
from controller.plan.rollout.needs import Need
from controller.plan.safety.settlement import settled
from controller.plan.state.members import split_pod_name
from controller.plan.state.situation import Situation, names
from controller.plan.steps import PATIENT, Done, Wait
from controller.plan.volumes.claims import abandoned_claims
from controller.plan.volumes.expansion import expansion_wait


def finish(situation: Situation, needs: Mapping[str, Need], delayed: Wait | None) -> Wait | Done:
    """`Done` means that this generation is fully rolled out and settled."""
    check, expansion = settled(situation, whole=True), expansion_wait(situation)
    if expansion and expansion.held:
        return expansion
    if isinstance(check, Wait):
        return address_wait(situation) or check
    if expansion:
        return expansion
    if unready := [m for m in situation.members if not (m.pod and m.pod.ready_but_for_sidecars)]:
        return Wait(
            reason="PodNotReady", message=f"Waiting for {names(unready)} to be ready.", poll=1
        )
    for pod, claim in abandoned_claims(situation):
        in_manifest = split_pod_name(pod)[0] in situation.targets
        remedy = "Grow the cluster" if in_manifest else "Restore its rack and revision"
        return Wait(
            reason="ClaimRetained",
            message=f"The claim {claim.metadata.name} is kept, as {pod} may have left the only "
            f"copy of some records on it. {remedy} to bring it back, or delete the claim.",
            poll=PATIENT,
            held=True,
        )
    retired = situation.picture.sets.keys() - situation.targets.keys()
    if needs or retired or situation.ledger.operation or situation.ledger.quiesced:
        return Wait(reason="Finishing", message="Finishing the last change.")
    return delayed or sidecar_wait(situation.members) or Done()
