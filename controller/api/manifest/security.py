"""Users, roles and the operator's own TLS identity."""
# ruff: noqa: RUF012 (msgspec gives each instance its own copy of an empty default)

from typing import Annotated, Literal

from controller.api.manifest.fields import (
    REQUIRED,
    Count,
    Limits,
    ObjectName,
    OptionalDnsLabel,
    Section,
    enterprise,
)

AccountName = Annotated[
    str, Limits(most=63, pattern="^[^:;]+$", expected="a name without ':' or ';'")
]


class Role(Section, frozen=True):
    name: Annotated[AccountName, REQUIRED, enterprise("The role's name.")] = ""
    privileges: Annotated[list[str], enterprise("Each is code[.namespace[.set]].")] = []
    whitelist: Annotated[
        list[str], enterprise("The addresses or CIDR ranges that may use it.")
    ] = []
    read_quota: Annotated[Count, enterprise("Reads per second; needs security.enable-quotas.")] = 0
    write_quota: Annotated[
        Count, enterprise("Writes per second; needs security.enable-quotas.")
    ] = 0


class User(Section, frozen=True):
    name: Annotated[AccountName, REQUIRED, enterprise("The user's name.")] = ""
    secret_name: Annotated[
        ObjectName, enterprise("The Secret whose key `password` holds the password.")
    ] = ""
    roles: Annotated[list[str], enterprise("Built-in roles, or those defined here.")] = []
    auth_mode: Annotated[
        Literal["Internal", "PKIOnly"],
        enterprise(
            "Internal (default) uses a password. PKIOnly uses a certificate, for good, and needs "
            "server 8.1."
        ),
    ] = "Internal"


class AdminPolicy(Section, frozen=True):
    timeout: Annotated[
        int, Limits(least=0, most=300_000), enterprise("Milliseconds per call. Default: 2000.")
    ] = 2000


class AccessControl(Section, frozen=True):
    users: Annotated[
        list[User],
        Limits(most=1024),
        enterprise(
            "The operator logs in as the one named admin, or else the first, that has the roles "
            "sys-admin and user-admin."
        ),
    ] = []
    roles: Annotated[
        list[Role], Limits(most=1024), enterprise("Roles besides the built-in ones.")
    ] = []
    admin_policy: Annotated[AdminPolicy, enterprise("How users and roles are administered.")] = (
        AdminPolicy()
    )


class SecretSource(Section, frozen=True):
    secret_name: Annotated[
        ObjectName, Limits(least=1), REQUIRED, enterprise("The Secret's name.")
    ] = ""
    secret_namespace: Annotated[
        OptionalDnsLabel, enterprise("Deprecated. Only the cluster's own is accepted.")
    ] = ""


class SecretCertSource(SecretSource, frozen=True):
    ca_certs_filename: Annotated[str, enterprise("The key that holds the authorities.")] = ""
    ca_certs_source: Annotated[
        SecretSource | None, enterprise("Or a Secret whose every key is an authority.")
    ] = None
    client_cert_filename: Annotated[str, enterprise("The key that holds the certificate.")] = ""
    client_key_filename: Annotated[str, enterprise("The key that holds the private key.")] = ""


class CertPaths(Section, frozen=True):
    ca_certs_path: Annotated[str, enterprise("The authorities.")] = ""
    client_cert_path: Annotated[str, enterprise("The certificate.")] = ""
    client_key_path: Annotated[str, enterprise("The private key.")] = ""


class ClientCert(Section, frozen=True):
    tls_client_name: Annotated[
        str,
        enterprise(
            "The name in the operator's certificate. Warns if the server's "
            "tls-authenticate-client lists only others."
        ),
    ] = ""
    secret_cert_source: Annotated[
        SecretCertSource | None, enterprise("Read the files from a Secret.")
    ] = None
    cert_path_in_operator: Annotated[
        CertPaths | None, enterprise("Or from the operator's own file system.")
    ] = None
