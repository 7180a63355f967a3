image:
  # Where you pushed the image that the Dockerfile builds.
  repository: aerospike-operator
  # Empty means the chart's appVersion.
  tag: ""
  # Such as sha256:0123... It wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One leads. The others keep warm caches and serve admission.
replicas: 2
fullnameOverride: ""

# The API groups to serve. Only their CRDs, webhooks and permissions are installed.
apiGroups: [acko.io, asdb.aerospike.com]

crds:
  # Turn it off if something else installs them, such as another release of this chart.
  install: true

watch:
  # Empty means all. Listed namespaces must exist, and get a Role each in place of a ClusterRole.
  namespaces: []
  # Serve only the clusters that it selects: matchLabels and matchExpressions, as in a Deployment.
  selector: {}

webhook:
  enabled: true
  # An edit that gets no answer in time is stored, and the reconciler refuses it if it is bad. With
  # Fail it is not stored, and edits fail until Kubernetes notices that a replica's node has died.
  failurePolicy: Ignore
  timeoutSeconds: 2
  port: 9443
  # A Secret in the release's namespace with tls.crt, tls.key and ca.crt. Empty means self-issued.
  certificateSecret: ""

admissionPolicies:
  # They refuse evictions, StatefulSet edits and deletions that would lose records. With auto, they
  # are left out only of a release that has nothing else cluster-scoped.
  enabled: auto

rbac:
  create: true
  # Reading Nodes, PersistentVolumes and templates, which no Role can grant. See docs/install.md.
  readClusterScoped: true
  # Reading and writing Secrets in the served namespaces. Only Enterprise users and TLS need it.
  secrets: true
  # Adds AerospikeClusters to the built-in view, edit and admin roles.
  aggregateToUserRoles: true

serviceAccount:
  create: true
  name: ""
  annotations: {}

operator:
  logLevel: info
  workers: 16
  unschedulableTimeout: 10m
  scaleDownDelay: 5m
  resyncPeriod: 60s
  extraArgs: []

metrics:
  port: 8080
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  prometheusRule:
    enabled: false
    labels: {}

grafana:
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboards:
    enabled: false
    labels:
      grafana_dashboard: "1"
    # Empty means the release's.
    namespace: ""

# No CPU limit: a throttled leader can miss the renewal of its lease.
resources:
  requests:
    cpu: 100m
    memory: 192Mi
  limits:
    memory: 1Gi

podDisruptionBudget:
  enabled: true

podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
# Replaces the default, which spreads the replicas over the hosts that can take them.
topologySpreadConstraints: []

# Such as the files that a cluster's operatorClientCert.certPathInOperator names.
extraVolumes: []
extraVolumeMounts: []
extraEnv: []
