"""Where the scheduler fell short of the manifest's soft wishes."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from controller.model.cluster import Json
from controller.observed.objects import Node
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation, names
from controller.resources.scheduling import PREFERRED, REQUIRED, placement
from controller.resources.stateful_set import pod_labels

Placed = tuple[Member, Node, Mapping[str, str]]  # with the pod's labels


def placement_shortfalls(situation: Situation) -> list[tuple[str, str]]:
    """Each as a reason and a sentence. Of other pods, only this cluster's own are known."""
    cluster = situation.cluster
    located = [m for m in situation.members if m.target and m.pod and m.pod.spec.node_name]
    found = list(_shared_hosts(located))
    for name, target in situation.targets.items():
        pod = target.rack.pod
        here = [(m, m.node) for m in located if m.set_name == name and m.node]
        for member, node in here:
            found += _untolerated(member, node, pod.tolerations)
        if not pod.affinity and not pod.topology_spread:
            continue
        rules = placement(cluster, target.rack)
        everyone = [
            (m, m.node, pod_labels(cluster, m.target.rack)) for m in located if m.node and m.target
        ]
        for member, node in here:
            found += _unmet_affinity(member, node, rules.get("affinity", {}), everyone)
        found += _uneven_spread(rules, everyone, situation.picture.nodes or {})
    return list(dict.fromkeys(found))


def _shared_hosts(members: Sequence[Member]) -> Iterator[tuple[str, str]]:
    racks: dict[str, set[int]] = {}
    for member in members:
        if member.pod and member.target:
            racks.setdefault(member.pod.spec.node_name, set()).add(member.target.rack.id)
    for host, ids in sorted(racks.items()):
        if len(ids) > 1:
            listed = " and ".join(map(str, sorted(ids)))
            yield "RacksShareHost", f"Racks {listed} share the host {host}."


def _untolerated(member: Member, node: Node, rules: Sequence[Json]) -> Iterator[tuple[str, str]]:
    for taint in node.spec.taints:
        if taint.effect == "PreferNoSchedule" and not taint.tolerated_by(rules):
            yield (
                "PreferNoScheduleNode",
                f"{member.name} is on {node.metadata.name}, whose PreferNoSchedule taint "
                f"{taint.key} it does not tolerate.",
            )


def _unmet_affinity(
    member: Member, node: Node, affinity: Json, everyone: Sequence[Placed]
) -> Iterator[tuple[str, str]]:
    preferences = affinity.get("nodeAffinity", {}).get(PREFERRED, ())
    top = max((preference.get("weight", 0) for preference in preferences), default=0)
    first_choices = [p.get("preference", {}) for p in preferences if p.get("weight", 0) == top]
    if first_choices and not any(_fits(term, node) for term in first_choices):
        where = f"{member.name} is on {node.metadata.name}"
        yield "PreferenceUnmet", f"{where}, which does not match its preferred node affinity."
    for key, _, near in _neighbours(node, affinity.get("podAntiAffinity", {}), everyone):
        if any(other is not member for other in near):
            shared = f"{names(near)} share {key}={node.metadata.labels[key]}"
            yield "PreferenceUnmet", f"{shared}, against a preferred anti-affinity."
    for key, selected, near in _neighbours(node, affinity.get("podAffinity", {}), everyone):
        wanted = [other for other in selected if other is not member]
        if wanted and all(other is member for other in near):
            apart = f"{member.name} shares no {key} with {names(wanted)}"
            yield "PreferenceUnmet", f"{apart}, against a preferred affinity."


def _neighbours(
    node: Node, rules: Json, everyone: Sequence[Placed]
) -> Iterator[tuple[str, list[Member], list[Member]]]:
    """For each soft term: its topology key, the pods it selects, and those of them near `node`."""
    for preference in rules.get(PREFERRED, ()):
        term = preference.get("podAffinityTerm", {})
        key, selector = term.get("topologyKey", ""), term.get("labelSelector")
        domain = node.metadata.labels.get(key)
        selected = [(m, there) for m, there, labels in everyone if _selects(selector, labels)]
        near = [m for m, there in selected if domain and there.metadata.labels.get(key) == domain]
        yield key, [member for member, _ in selected], near


def _uneven_spread(
    rules: Json, everyone: Sequence[Placed], nodes: Mapping[str, Node]
) -> Iterator[tuple[str, str]]:
    required = rules.get("affinity", {}).get("nodeAffinity", {}).get(REQUIRED, {})
    terms = required.get("nodeSelectorTerms") or [{}]
    selector = {"matchLabels": rules.get("nodeSelector", {})}
    for rule in rules.get("topologySpreadConstraints", ()):
        if rule.get("whenUnsatisfiable") != "ScheduleAnyway":
            continue
        key = rule.get("topologyKey", "")
        domains = {
            node.metadata.labels[key]
            for node in nodes.values()
            if key in node.metadata.labels and _selects(selector, node.metadata.labels)
            if any(_fits(term, node) for term in terms)
        }
        counts = Counter(
            node.metadata.labels.get(key)
            for _, node, labels in everyone
            if _selects(rule.get("labelSelector"), labels)
        )
        spread = [counts[domain] for domain in domains] or [0]
        if max(spread) - min(spread) > rule.get("maxSkew", 1):
            yield "PreferenceUnmet", f"Pods are spread over {key} less evenly than maxSkew asks."


def _fits(term: Json, node: Node) -> bool:
    by_field = {"matchExpressions": term.get("matchFields", ())}
    name = {"metadata.name": node.metadata.name}
    return _selects(term, node.metadata.labels) and _selects(by_field, name)


def _selects(selector: Json | None, labels: Mapping[str, str]) -> bool:
    if selector is None:
        return False
    exact = all(labels.get(key) == value for key, value in selector.get("matchLabels", {}).items())
    return exact and all(_meets(rule, labels) for rule in selector.get("matchExpressions", ()))


def _meets(rule: Json, labels: Mapping[str, str]) -> bool:
    value, values = labels.get(rule.get("key", "")), rule.get("values") or []
    match rule.get("operator"):
        case "In":
            return value in values
        case "NotIn":
            return value not in values
        case "Exists":
            return value is not None
        case "DoesNotExist":
            return value is None
        case operator:
            try:
                difference = int(value or "") - int(values[0])
            except (ValueError, IndexError):
                return False
            return difference > 0 if operator == "Gt" else difference < 0
