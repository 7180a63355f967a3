{{/* What the operator does in a namespace that it serves. It writes by server-side apply, which
needs both create and patch. */}}
{{- define "aerospike-operator.namespacedRules" -}}
{{- $groups := toJson .Values.apiGroups -}}
# It patches only the resync-template annotation, and in a takeover the old finalizer.
- apiGroups: {{ $groups }}
  resources: [aerospikeclusters]
  verbs: [get, list, watch, patch]
- apiGroups: {{ $groups }}
  resources: [aerospikeclusters/status]
  verbs: [patch]
# Seeds the size for an autoscaler.
- apiGroups: {{ $groups }}
  resources: [aerospikeclusters/scale]
  verbs: [update]
- apiGroups: {{ $groups }}
  resources: [aerospikebackups, aerospikebackupservices, aerospikerestores]
  verbs: [list, watch]
- apiGroups: {{ $groups }}
  resources: [aerospikebackups/status, aerospikebackupservices/status, aerospikerestores/status]
  verbs: [patch]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [list, watch, create, delete]
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch, patch, delete]
# Readiness gates, and CPU and memory that change with no restart.
- apiGroups: [""]
  resources: [pods/status, pods/resize]
  verbs: [patch]
- apiGroups: [""]
  resources: [configmaps, persistentvolumeclaims, services]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [apps]
  resources: [statefulsets]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [networking.k8s.io]
  resources: [networkpolicies]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [cilium.io]
  resources: [ciliumnetworkpolicies]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [monitoring.coreos.com]
  resources: [prometheusrules, servicemonitors]
  verbs: [get, list, watch, create, patch, delete]
{{- if .Values.rbac.secrets }}
# Reads the passwords and certificates that a cluster names, and creates the Secret of its generated
# passwords. It can neither list Secrets nor change one.
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, create]
{{- end }}
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
- apiGroups: [autoscaling]
  resources: [horizontalpodautoscalers]
  verbs: [list, watch]
{{- end }}

{{/* What no Role can grant. May be empty. */}}
{{- define "aerospike-operator.clusterScopedRules" -}}
{{- if .Values.rbac.readClusterScoped }}
- apiGroups: [""]
  resources: [nodes, persistentvolumes]
  verbs: [list, watch]
# Before a takeover: whether the old operator's webhooks are gone, and its Lease has lapsed.
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  verbs: [list]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [ed3f4371.aerospike.com, 96242fdf.aerospike.com]
  verbs: [list]
{{- if has "acko.io" .Values.apiGroups }}
- apiGroups: [acko.io]
  resources: [aerospikeclustertemplates]
  verbs: [get, list, watch]
- apiGroups: [acko.io]
  resources: [aerospikeclustertemplates/status]
  verbs: [patch]
{{- end }}
{{- end }}
{{- if .Values.webhook.enabled }}
# Writes the caBundle.
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations]
  resourceNames: [{{ include "aerospike-operator.globalName" . }}]
  verbs: [get, list, watch, patch]
{{- end }}
{{- end }}

{{/* What the operator does in its own namespace. */}}
{{- define "aerospike-operator.ownRules" -}}
# Reads its own pod's image, which the Jobs of backups and restores run too.
- apiGroups: [""]
  resources: [pods]
  verbs: [get]
# A POST names no object, so RBAC cannot confine it to one.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ include "aerospike-operator.fullname" . }}]
  verbs: [get, update]
{{- if .Values.webhook.enabled }}
- apiGroups: [""]
  resources: [secrets]
{{- with .Values.webhook.certificateSecret }}
  resourceNames: [{{ quote . }}]
  verbs: [get, list, watch]
{{- else }}
  resourceNames: [{{ include "aerospike-operator.globalName" $ }}-tls]
  verbs: [get, list, watch, create, patch]
{{- end }}
{{- end }}
{{- end }}

{{/* A role and its binding, from: root, name, rules, and namespace (empty for a ClusterRole). */}}
{{- define "aerospike-operator.grant" -}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ include "aerospike-operator.grantMetadata" . }}
rules:
  {{- .rules | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "aerospike-operator.grantMetadata" . }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ .name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "aerospike-operator.serviceAccountName" .root }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}

{{- define "aerospike-operator.grantMetadata" -}}
metadata:
  name: {{ .name }}
  {{- with .namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "aerospike-operator.labels" .root | nindent 4 }}
{{- end }}
