{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "aerospike-operator.serviceAccountName" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "aerospike-operator.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{- if .Values.rbac.create }}
{{- $name := include "aerospike-operator.globalName" . }}
{{- $rules := include "aerospike-operator.namespacedRules" . }}
{{- range .Values.watch.namespaces | default (list "") }}
{{- include "aerospike-operator.grant" (dict "root" $ "name" $name "namespace" . "rules" $rules) }}
{{- end }}

{{- with include "aerospike-operator.clusterScopedRules" . }}
{{- include "aerospike-operator.grant" (dict "root" $ "name" (print $name "-cluster-scoped") "rules" .) }}
{{- end }}

{{- $rules = include "aerospike-operator.ownRules" . }}
{{- include "aerospike-operator.grant" (dict "root" . "name" (print $name "-own") "namespace" .Release.Namespace "rules" $rules) }}

{{- if .Values.rbac.aggregateToUserRoles }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-view
  labels:
    {{- include "aerospike-operator.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: {{ toJson .Values.apiGroups }}
    resources: [aerospikeclusters, aerospikeclusters/scale]
    verbs: [get, list, watch]
  {{- /* Not those of asdb.aerospike.com, which may have passwords in them. */}}
  {{- if has "acko.io" .Values.apiGroups }}
  - apiGroups: [acko.io]
    resources: [aerospikebackups, aerospikerestores]
    verbs: [get, list, watch]
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}-edit
  labels:
    {{- include "aerospike-operator.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: {{ toJson .Values.apiGroups }}
    resources: [aerospikeclusters, aerospikeclusters/scale]
    verbs: [create, update, patch, delete]
  - apiGroups: {{ toJson .Values.apiGroups }}
    resources: [aerospikebackups, aerospikebackupservices, aerospikerestores]
    verbs: [get, list, watch, create, update, patch, delete]
{{- end }}
{{- end }}
