"""The shapes of the Kubernetes types that manifests embed.

They are passed on as they are, and the CRDs leave them open, which keeps those small. The shapes
let a misspelt key be reported offline, and let later code read them without guarding each step.
"""

from typing import Annotated, Any, Literal, TypedDict

from controller.api.manifest.fields import (
    Annotations,
    DnsLabel,
    FreeMap,
    Labels,
    Limits,
    Name,
    Needed,
    Port,
    Quantity,
    Size,
)

Weight = Annotated[int, Limits(least=1, most=100)]
Positive = Annotated[int, Limits(least=1, most=2**31 - 1)]
FileMode = Annotated[
    int, Limits(least=0, most=0o777, expected="octal needs a leading 0, as in 0644")
]
MountPropagation = Literal["None", "HostToContainer", "Bidirectional"]


class ObjectMeta(TypedDict, total=False):
    name: Needed[Name]
    namespace: str
    generateName: str
    uid: str
    generation: int
    resourceVersion: str
    selfLink: str
    labels: Labels
    annotations: Annotations
    creationTimestamp: str
    deletionTimestamp: str
    deletionGracePeriodSeconds: int
    finalizers: list[str]
    ownerReferences: Any
    managedFields: Any


class Reference(TypedDict, total=False):
    name: Needed[Name]


class PullSecret(TypedDict, total=False):
    name: str  # charts leave it empty for none


class LabelRequirement(TypedDict, total=False):
    key: Needed[Name]
    operator: Needed[Literal["In", "NotIn", "Exists", "DoesNotExist"]]
    values: list[str]


class LabelSelector(TypedDict, total=False):
    matchLabels: Labels
    matchExpressions: list[LabelRequirement]


class NodeRequirement(TypedDict, total=False):
    key: Needed[Name]
    operator: Needed[Literal["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]]
    values: list[str]


class NodeTerm(TypedDict, total=False):
    matchExpressions: list[NodeRequirement]
    matchFields: list[NodeRequirement]


class NodeSelector(TypedDict, total=False):
    nodeSelectorTerms: Needed[Annotated[list[NodeTerm], Limits(least=1)]]


class WeightedNodeTerm(TypedDict, total=False):
    weight: Needed[Weight]
    preference: Needed[NodeTerm]


class NodeAffinity(TypedDict, total=False):
    requiredDuringSchedulingIgnoredDuringExecution: NodeSelector
    preferredDuringSchedulingIgnoredDuringExecution: list[WeightedNodeTerm]


class PodTerm(TypedDict, total=False):
    topologyKey: Needed[Name]
    labelSelector: LabelSelector
    namespaces: list[str]
    namespaceSelector: LabelSelector
    matchLabelKeys: list[str]
    mismatchLabelKeys: list[str]


class WeightedPodTerm(TypedDict, total=False):
    weight: Needed[Weight]
    podAffinityTerm: Needed[PodTerm]


class PodAffinity(TypedDict, total=False):
    requiredDuringSchedulingIgnoredDuringExecution: list[PodTerm]
    preferredDuringSchedulingIgnoredDuringExecution: list[WeightedPodTerm]


class Affinity(TypedDict, total=False):
    nodeAffinity: NodeAffinity
    podAffinity: PodAffinity
    podAntiAffinity: PodAffinity


class Toleration(TypedDict, total=False):
    key: str
    operator: Literal["", "Exists", "Equal", "Gt", "Lt"]
    value: str
    effect: Literal["", "NoSchedule", "PreferNoSchedule", "NoExecute"]
    tolerationSeconds: int


class TopologySpreadConstraint(TypedDict, total=False):
    maxSkew: Needed[Positive]
    topologyKey: Needed[Name]
    whenUnsatisfiable: Needed[Literal["DoNotSchedule", "ScheduleAnyway"]]
    labelSelector: LabelSelector
    minDomains: Positive
    nodeAffinityPolicy: Literal["Honor", "Ignore"]
    nodeTaintsPolicy: Literal["Honor", "Ignore"]
    matchLabelKeys: list[str]


class ResourceClaim(Reference, total=False):
    request: str


class ResourceRequirements(TypedDict, total=False):
    requests: dict[str, Quantity]
    limits: dict[str, Quantity]
    claims: list[ResourceClaim]


class Profile(TypedDict, total=False):
    type: Needed[Literal["Localhost", "RuntimeDefault", "Unconfined"]]
    localhostProfile: str


class SELinuxOptions(TypedDict, total=False):
    user: str
    role: str
    type: str
    level: str


class Capabilities(TypedDict, total=False):
    add: list[str]
    drop: list[str]


class NamedValue(Reference, total=False):
    value: str


class _Identity(TypedDict, total=False):
    runAsUser: int
    runAsGroup: int
    runAsNonRoot: bool
    seLinuxOptions: SELinuxOptions
    seccompProfile: Profile
    appArmorProfile: Profile
    windowsOptions: FreeMap


class SecurityContext(_Identity, total=False):
    allowPrivilegeEscalation: bool
    capabilities: Capabilities
    privileged: bool
    procMount: str
    readOnlyRootFilesystem: bool


class PodSecurityContext(_Identity, total=False):
    fsGroup: int
    fsGroupChangePolicy: Literal["OnRootMismatch", "Always"]
    seLinuxChangePolicy: str
    supplementalGroups: list[int]
    supplementalGroupsPolicy: str
    sysctls: list[NamedValue]


class PodDNSConfig(TypedDict, total=False):
    nameservers: list[str]
    searches: list[str]
    options: list[NamedValue]


class OptionalReference(Reference, total=False):
    optional: bool


class KeyReference(OptionalReference, total=False):
    key: Needed[Name]


class FieldReference(TypedDict, total=False):
    fieldPath: Needed[Name]
    apiVersion: str


class ResourceReference(TypedDict, total=False):
    resource: Needed[Name]
    containerName: str
    divisor: Quantity


class EnvVarSource(TypedDict, total=False):
    configMapKeyRef: KeyReference
    secretKeyRef: KeyReference
    fieldRef: FieldReference
    resourceFieldRef: ResourceReference
    fileKeyRef: FreeMap


class EnvVar(NamedValue, total=False):
    valueFrom: EnvVarSource


class EnvFromSource(TypedDict, total=False):
    prefix: str
    configMapRef: OptionalReference
    secretRef: OptionalReference


class ContainerPort(TypedDict, total=False):
    containerPort: Needed[Port]
    name: str
    protocol: Literal["TCP", "UDP", "SCTP"]
    hostPort: int
    hostIP: str


class VolumeMount(Reference, total=False):
    mountPath: Needed[str]
    readOnly: bool
    recursiveReadOnly: str
    subPath: str
    subPathExpr: str
    mountPropagation: MountPropagation


class VolumeDevice(Reference, total=False):
    devicePath: Needed[str]


class ExecAction(TypedDict, total=False):
    command: list[str]


class SocketAction(TypedDict, total=False):
    port: Needed[int | str]
    host: str


class HTTPAction(SocketAction, total=False):
    path: str
    scheme: Literal["HTTP", "HTTPS"]
    httpHeaders: list[NamedValue]


class GRPCAction(TypedDict, total=False):
    port: Needed[Port]
    service: str


class SleepAction(TypedDict, total=False):
    seconds: Needed[int]


class _Handler(TypedDict, total=False):
    exec: ExecAction
    httpGet: HTTPAction
    tcpSocket: SocketAction


class Probe(_Handler, total=False):
    grpc: GRPCAction
    initialDelaySeconds: int
    timeoutSeconds: int
    periodSeconds: int
    successThreshold: int
    failureThreshold: int
    terminationGracePeriodSeconds: int


class Hook(_Handler, total=False):
    sleep: SleepAction


class Lifecycle(TypedDict, total=False):
    postStart: Hook
    preStop: Hook
    stopSignal: str


class Container(TypedDict, total=False):
    name: Needed[DnsLabel]
    image: str
    imagePullPolicy: Literal["Always", "IfNotPresent", "Never"]
    command: list[str]
    args: list[str]
    workingDir: str
    ports: list[ContainerPort]
    env: list[EnvVar]
    envFrom: list[EnvFromSource]
    resources: ResourceRequirements
    resizePolicy: list[FreeMap]
    restartPolicy: str
    restartPolicyRules: list[FreeMap]
    volumeMounts: list[VolumeMount]
    volumeDevices: list[VolumeDevice]
    livenessProbe: Probe
    readinessProbe: Probe
    startupProbe: Probe
    lifecycle: Lifecycle
    securityContext: SecurityContext
    terminationMessagePath: str
    terminationMessagePolicy: Literal["File", "FallbackToLogsOnError"]
    stdin: bool
    stdinOnce: bool
    tty: bool


class KeyToPath(TypedDict, total=False):
    key: Needed[Name]
    path: Needed[str]
    mode: FileMode


class _Projection(TypedDict, total=False):
    items: list[KeyToPath]
    defaultMode: FileMode
    optional: bool


class SecretVolumeSource(_Projection, total=False):
    secretName: Needed[Name]


class ConfigMapVolumeSource(_Projection, total=False):
    name: Needed[Name]


class EmptyDirVolumeSource(TypedDict, total=False):
    medium: str
    sizeLimit: Size


class HostPathVolumeSource(TypedDict, total=False):
    path: Needed[str]
    type: Literal[
        "",
        "DirectoryOrCreate",
        "Directory",
        "FileOrCreate",
        "File",
        "Socket",
        "CharDevice",
        "BlockDevice",
    ]
