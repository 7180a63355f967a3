"""A cluster's manifest from a few flat fields, for scenarios and the planner's tables."""

from tests.soak.api import merged
from tests.soak.intent import Intent

NEW_IMAGE = "8.1.1.2"


class Manifest(Intent, frozen=True, kw_only=True):
    """An intent, with merge patches for what its flat fields cannot say."""

    racks: tuple[tuple[int, str], ...] = ((0, ""),)
    spec: dict = {}  # noqa: RUF012
    namespace: dict = {}  # noqa: RUF012

    def manifest(self):
        document = super().manifest()
        document["spec"]["aerospikeConfig"]["namespaces"][0].update(self.namespace)
        return merged(document, {"spec": self.spec}, strategic=False)


def racks(*ids):
    return tuple((rack, "") for rack in ids)
