"""What every step of resolving knows about the cluster."""

from msgspec import Struct

from controller.api.report import Report
from controller.model.dialect import ASDB, Dialect
from controller.model.edition import Edition, Version


class Context(Struct, frozen=True, kw_only=True):
    dialect: Dialect
    namespace: str
    name: str
    edition: Edition
    version: Version
    report: Report

    @property
    def asdb(self) -> bool:
        return self.dialect is ASDB

    def refuse_on_community(self, path: str, feature: str) -> None:
        self.report.error(
            path,
            f"{feature} needs the Enterprise server, and spec.image is a Community image; "
            "remove this field or use an Enterprise image, with a tag such as ee-8.1.1.1",
        )
