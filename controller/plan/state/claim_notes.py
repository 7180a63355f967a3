"""What we note on a claim about the data in it. Notes outlive the cluster, as the claim may."""

from collections.abc import Mapping

import msgspec
from msgspec import Struct

from controller.database.config.tree import Config, namespaces_of
from controller.model.cluster import Storage
from controller.observed.objects import Claim
from controller.plan.ledger.stores import ANYWHERE, Store, short_uid
from controller.resources.claims import volume_holding

USED_BY = "acko.io/used-by"  # the UID of the cluster whose pod last had it
NODE = "acko.io/node"  # where that pod ran, which is where a local volume is
DRAINED = "acko.io/node-drained"  # that node was being drained when it was last seen
ADOPTED = "acko.io/adopted"  # someone else made the claim
CONTENTS = "acko.io/contents"
UNLISTED = "acko.io/contents-unlisted"  # a server has run on it, and may have left any data
# Where on it each namespace is, if a cold start reads that. Set once a server has answered on it.
PLACES = "acko.io/places"
FILE_SIZES = "acko.io/file-sizes"  # by namespace, the `filesize` of the last server on it
HANDOVER = "acko.io/handover"
VERSION = "acko.io/server-version"  # of the last server that was seen to run on it
_SELECTED_NODE = "volume.kubernetes.io/selected-node"  # the scheduler's own note

DEVICE = ""  # the key for a whole device, whose path in the container may change


class Content(Struct, frozen=True, omit_defaults=True):
    namespace: str
    dirty: bool = False  # the namespace has since run without it


Contents = Mapping[str, Content]  # by file path, or DEVICE


class Handover(Struct, frozen=True):
    """As the claim's pod was about to stop, these other servers had all of these namespaces."""

    namespaces: tuple[str, ...]
    witnesses: tuple[str, ...]  # each names one run of a server


def node_name_of(claim: Claim) -> str:
    """Name the node on which its pod ran, or, if we never saw that, the one it was made for."""
    notes = claim.metadata.annotations
    return notes.get(NODE) or (notes.get(_SELECTED_NODE, "") if claim.bound else "")


def recorded_handover(claim: Claim) -> Handover | None:
    text = claim.metadata.annotations.get(HANDOVER)
    try:
        return msgspec.json.decode(text, type=Handover) if text else None
    except (msgspec.DecodeError, RecursionError):
        return None


def recorded_contents(claim: Claim) -> Contents:
    text = claim.metadata.annotations.get(CONTENTS)
    try:
        return _decode_contents(text) if text else {}
    except (msgspec.DecodeError, RecursionError):
        return {}  # nothing known means nothing wiped


def live_contents(claim: Claim) -> dict[str, Content]:
    """Return the files and devices whose records still count, as no wipe or deletion is due."""
    given_up = claim.state or claim.terminating
    return {k: c for k, c in recorded_contents(claim).items() if not (given_up or c.dirty)}


def may_have_data(claim: Claim) -> bool:
    """Whether it has records, or was given to a pod whose server was never seen to answer.

    That server may have run while no operator did.
    """
    notes = claim.metadata.annotations
    mounted = USED_BY in notes and bool(node_name_of(claim))
    unseen = mounted and notes.keys().isdisjoint((PLACES, CONTENTS))
    return unseen or UNLISTED in notes or bool(live_contents(claim))


def recorded_store(claim: Claim, pod: str, name: str) -> Store | None:
    """Return what a namespace has on a claim, or None if its last server would not have read it."""
    try:
        places = _decode_places(claim.metadata.annotations.get(PLACES, "")).get(name, ())
    except (msgspec.DecodeError, RecursionError):
        places = (ANYWHERE,)
    return Store(pod, "claims", (short_uid(claim),) * len(places), places) if places else None


def recorded_file_size(claim: Claim, name: str) -> int:
    try:
        return _decode_sizes(claim.metadata.annotations.get(FILE_SIZES, "")).get(name, 0)
    except (msgspec.DecodeError, RecursionError):
        return 0


def encode_file_sizes(settings: Config) -> str | None:
    sizes = {n.name: n.file_size for n in namespaces_of(settings) if n.files}
    return msgspec.json.encode(sizes, order="sorted").decode() if sizes else None


def encode_places(claim: Claim, stores: Mapping[str, Store]) -> str:
    """Write down the parts of a pod's stores that are on this claim, by namespace."""
    found: dict[str, list[str]] = {}
    for name, store in stores.items():
        for carrier, place in zip(store.carriers, store.places, strict=True):
            if store.dies_with == "claims" and carrier == short_uid(claim):
                found.setdefault(name, []).append(place)
    return msgspec.json.encode(found, order="sorted").decode()


_decode_places = msgspec.json.Decoder(dict[str, tuple[str, ...]]).decode
_decode_sizes = msgspec.json.Decoder(dict[str, int]).decode
_decode_contents = msgspec.json.Decoder(dict[str, Content]).decode


def encode_contents(contents: Contents) -> str | None:
    return msgspec.json.encode(contents, order="sorted").decode() if contents else None


def configured_contents(settings: Config, storage: Storage) -> dict[str, dict[str, Content]]:
    """What a server with these settings keeps, by volume."""
    found: dict[str, dict[str, Content]] = {}
    for namespace in namespaces_of(settings):
        for path in (*namespace.files, *namespace.devices):
            volume = volume_holding(storage, path)
            if volume is not None and volume.claim is not None:
                key = DEVICE if volume.claim.block else path
                found.setdefault(volume.name, {})[key] = Content(namespace.name)
    return found
