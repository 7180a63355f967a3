{{- define "aerospike-operator.webhookCall" -}}
admissionReviewVersions: [v1]
sideEffects: None
timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
# The operator adds the caBundle.
clientConfig:
  service:
    name: {{ include "aerospike-operator.fullname" . }}-webhook
    namespace: {{ .Release.Namespace | quote }}
    path: /validate
{{- with .Values.watch.namespaces }}
namespaceSelector:
  matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: In
      values: {{ toJson . }}
{{- end }}
{{- end }}

{{- /* A client-side apply drops nulls, so adding one changes nothing but kubectl's annotation. */}}
{{- define "aerospike-operator.appliesBlankSwitch" -}}
['kubectl.kubernetes.io/last-applied-configuration'].exists(key,
  object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key] &&
  object.metadata.?annotations[?key].orValue('').matches('"(security|ldap)":null'))
{{- end }}

{{- if .Values.webhook.enabled }}
{{- $policy := .Values.webhook.failurePolicy }}
{{- $selects := not (empty (include "aerospike-operator.selector" .)) }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ include "aerospike-operator.globalName" . }}
  labels:
    {{- include "aerospike-operator.labels" . | nindent 4 }}
webhooks:
  - name: clusters.operator.acko.io
    {{- include "aerospike-operator.webhookCall" . | nindent 4 }}
    failurePolicy: {{ $policy }}
    {{- if $selects }}
    objectSelector:
      {{- toYaml .Values.watch.selector | nindent 6 }}
    {{- end }}
    rules:
      - apiGroups: {{ toJson .Values.apiGroups }}
        apiVersions: ["*"]
        resources: [aerospikeclusters]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    matchConditions:
      - name: not-being-deleted
        expression: "!has(object.metadata.deletionTimestamp)"
      # The last clause is for claiming an autoscaler's size at its current value, which changes
      # only who owns the field.
      - name: changes-what-is-checked
        expression: |-
          oldObject == null || object.spec != oldObject.spec ||
          {{- include "aerospike-operator.appliesBlankSwitch" . | nindent 10 }} ||
          ['acko.io/allow-data-loss', 'acko.io/autoscaler-min-size',
           'acko.io/autoscaler-max-size', 'acko.io/resync-template',
           'acko.io/maintenance-until', 'acko.io/allow-backups-from',
           'acko.io/records-checked-until', 'acko.io/take-over'].exists(key,
            object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]) ||
          (object.metadata.?annotations[?'acko.io/autoscaler-min-size'].hasValue() && (
            object.metadata.annotations[?'kubectl.kubernetes.io/last-applied-configuration']
              .orValue('').matches('"size":[0-9]') ||
            object.metadata.?managedFields.orValue([]).exists(entry, !has(entry.subresource) &&
              entry.?fieldsV1[?'f:spec'][?'f:size'].hasValue())))

  - name: scale.operator.acko.io
    {{- include "aerospike-operator.webhookCall" . | nindent 4 }}
    # A Scale has no labels to select by, and one release must not block another's clusters.
    failurePolicy: {{ ternary "Ignore" $policy $selects }}
    rules:
      - apiGroups: {{ toJson .Values.apiGroups }}
        apiVersions: ["*"]
        resources: [aerospikeclusters/scale]
        operations: [UPDATE]
        scope: Namespaced

  - name: backups.operator.acko.io
    {{- include "aerospike-operator.webhookCall" . | nindent 4 }}
    failurePolicy: {{ $policy }}
    {{- if $selects }}
    objectSelector:
      {{- toYaml .Values.watch.selector | nindent 6 }}
    {{- end }}
    rules:
      - apiGroups: {{ toJson .Values.apiGroups }}
        apiVersions: ["*"]
        resources: [aerospikebackups, aerospikebackupservices, aerospikerestores]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    matchConditions:
      - name: not-being-deleted
        expression: "!has(object.metadata.deletionTimestamp)"
      - name: changes-what-is-checked
        expression: oldObject == null || object.spec != oldObject.spec
  {{- if has "acko.io" .Values.apiGroups }}

  - name: templates.operator.acko.io
    {{- include "aerospike-operator.webhookCall" . | nindent 4 }}
    # Templates are shared with the releases that serve the rest of the fleet.
    failurePolicy: {{ ternary "Ignore" $policy (or $selects (not (empty .Values.watch.namespaces))) }}
    rules:
      - apiGroups: [acko.io]
        apiVersions: ["*"]
        resources: [aerospikeclustertemplates]
        operations: [CREATE, UPDATE]
        scope: Cluster
    matchConditions:
      - name: not-being-deleted
        expression: "!has(object.metadata.deletionTimestamp)"
      - name: changes-what-is-checked
        expression: |-
          oldObject == null || object.spec != oldObject.spec ||
          {{- include "aerospike-operator.appliesBlankSwitch" . | nindent 10 }}
  {{- end }}
{{- end }}
