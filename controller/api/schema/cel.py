"""The rules that the API server enforces by itself, with no webhook.

Each is also checked in Python, and refuses nothing that Python accepts. CEL sees neither
annotations nor the inside of aerospikeConfig.
"""

from collections.abc import Mapping

from controller.model.dialect import ACKO, Dialect
from controller.model.edition import COMMUNITY

Rule = dict[str, str]

# Errs on the side of Enterprise: `model.image.edition_of` has the last word.
ENTERPRISE_WORDS = "(?i)enterprise|federal|(^|[^a-z])(ee|ent)([^a-z]|$)"
_MAYBE_ENTERPRISE = (
    f"(!has(self.image) || self.image == '' || self.image.matches('{ENTERPRISE_WORDS}'))"
)
_SOURCES = ("persistentVolume", "emptyDir", "secret", "configMap", "hostPath")


def _rule(rule: str, message: str, field: str = "") -> Rule:
    return {"rule": rule, "message": message} | ({"fieldPath": f".{field}"} if field else {})


def _needs_enterprise(field: str, feature: str, absent: str = "") -> Rule:
    return _rule(
        f"!has(self.{field}) || {absent}{_MAYBE_ENTERPRISE}",
        f"{feature} needs the Enterprise server, and spec.image is a Community image; "
        "remove this field or use an Enterprise image",
        field,
    )


def _needs_local_classes(field: str) -> Rule:
    return _rule(
        f"!has(self.{field}) || !self.{field} || (has(self.localStorageClasses) && "
        "size(self.localStorageClasses) > 0)",
        "needs localStorageClasses; list the classes that are local",
        field,
    )


def _at_least_one(field: str) -> Rule:
    return _rule(
        f"!has(self.{field}) || (type(self.{field}) == int ? self.{field} > 0 : self.{field} != "
        "'0%')",
        "must be at least 1 or 1%; raise or remove it",
        field,
    )


def rules_for(dialect: Dialect) -> Mapping[str, list[Rule]]:
    """By the name of the manifest type that they apply to."""
    acko = dialect is ACKO
    templated = " || has(self.templateRef)" if acko else ""
    spec = [
        _rule(
            f"(has(self.image) && self.image != ''){templated}",
            "is required; name a server image such as aerospike:ce-8.1.1.1",
            "image",
        ),
        _rule(
            f"!has(self.size) || self.size > 0{templated}",
            "a cluster needs at least 1 pod; to stop them all, set spec.hibernated to true",
            "size",
        ),
        _rule(
            f"!has(self.size) || self.size <= {COMMUNITY.max_nodes} || {_MAYBE_ENTERPRISE}",
            f"is above the Community server's limit of {COMMUNITY.max_nodes} nodes; lower it",
            "size",
        ),
        _needs_enterprise("aerospikeAccessControl", "access control"),
        _needs_enterprise("operatorClientCert", "TLS"),
        _needs_enterprise(
            "rosterNodeBlockList", "a roster", "size(self.rosterNodeBlockList) == 0 || "
        ),
    ]
    racks = [
        _rule(
            "!has(self.racks) || self.racks.all(a, self.racks.exists_one(b, a.id == b.id))",
            "two racks have the same id; give each its own",
            "racks",
        )
    ]
    if acko:
        spec += [
            _rule(
                "!has(self.overrides) || has(self.templateRef)",
                "changes a template, and there is none; set spec.templateRef or remove it",
                "overrides",
            ),
            # With a template 0 means "unset", which is not what scaling to zero asks for.
            _rule(
                "!has(self.templateRef) || !has(self.size) || self.size > 0 || !has(oldSelf.size) "
                "|| oldSelf.size == 0",
                "a cluster needs at least 1 pod; remove the field to use the template's size",
                "size",
            ),
        ]
        racks += [_at_least_one("rollingUpdateBatchSize"), _at_least_one("scaleDownBatchSize")]
    spec.append(
        _rule(
            "!has(self.operations) || !has(oldSelf.operations) || self.operations.all(new, "
            "oldSelf.operations.all(old, old.id != new.id || old.kind == new.kind))",
            "an operation was edited, and each id runs once; give it a new id",
            "operations",
        )
    )
    return {
        "ClusterDocument": [
            _rule(
                "self.metadata.name.matches('^[a-z]([-a-z0-9]{0,48}[a-z0-9])?$')",
                "metadata.name must be at most 50 lower-case letters, digits and '-', starting "
                "with a letter",
            )
        ],
        "ClusterSpec": spec,
        "RackConfig": racks,
        "Storage": [
            _needs_local_classes("deleteLocalStorageOnRestart"),
            _needs_local_classes("deleteLocalStorageOnPodRecovery"),
        ],
        "Volume": [
            _rule(
                "!self.name.startsWith('acko-')",
                "names that start with 'acko-' are the operator's; choose another",
                "name",
            )
        ],
        "VolumeSource": [
            _rule(
                " + ".join(f"(has(self.{source}) ? 1 : 0)" for source in _SOURCES) + " == 1",
                f"needs exactly one of {', '.join(_SOURCES)}",
            )
        ],
        "ClientCert": [
            _rule(
                "has(self.secretCertSource) != has(self.certPathInOperator)",
                "needs exactly one of secretCertSource and certPathInOperator",
            )
        ],
    }
