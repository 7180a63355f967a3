"""Checks of image references. What a valid one says about its server is no proof, so that warns."""

from controller.api.report import Report
from controller.database.config.parameters import RELEASES
from controller.model.image import edition_is_in_doubt, may_be_server, version_of, version_text
from controller.model.reference import reference_fault, split_reference


def check_reference(image: str, path: str, report: Report) -> bool:
    """Refuse a reference that no kubelet would pull, and return whether it is valid."""
    if fault := reference_fault(image):
        report.malformed(path, f"{image!r:.120} is not an image reference: {fault}")
    return not fault


def check_server_image(image: str, report: Report) -> None:
    path = "spec.image"
    if not check_reference(image, path, report):
        return
    if not may_be_server(image):
        report.warn(
            path,
            f"{image!r:.120} does not look like an Aerospike server; unless it is your own build "
            "of one, name an image such as aerospike:ce-8.1.1.1",
        )
    if check_image_is_pinned(image, path, report) and not version_of(image):
        report.warn(
            path,
            "names no server version, so the config is checked as for "
            f"{version_text(RELEASES[-1])}, and an older server may refuse it; put the version in "
            "the tag, which a digest may follow",
        )
    if edition_is_in_doubt(image):
        report.warn(
            path,
            "is taken as Community, since only its registry or folder says otherwise; start the "
            "tag with ee- for Enterprise, or with ce- for Community",
        )


def check_image_is_pinned(image: str, path: str, report: Report) -> bool:
    """Warn of a reference whose image may change from pull to pull, and return whether it won't."""
    parts = split_reference(image)
    pinned = bool(parts.digest) or parts.tag not in (None, "latest")
    if not pinned:
        report.warn(path, "names no version, so pods may run different ones; use a tag or a digest")
    return pinned
