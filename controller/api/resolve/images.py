"""Warnings about an image's name. A name proves nothing, so none is an error."""

from controller.api.report import Report
from controller.model.image import may_be_server


def check_server_image(image: str, report: Report) -> None:
    check_image_is_pinned(image, "spec.image", report)
    if not may_be_server(image):
        report.warn(
            "spec.image",
            f"{image!r:.120} does not look like an Aerospike server; unless it is your own build "
            "of one, name an image such as aerospike:ce-8.1.1.1",
        )


def check_image_is_pinned(image: str, path: str, report: Report) -> None:
    tag = image.rpartition("/")[2].partition(":")[2]
    if tag in ("", "latest"):
        report.warn(path, "names no version, so pods may run different ones; use a tag or a digest")
