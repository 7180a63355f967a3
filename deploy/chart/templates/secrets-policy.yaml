{{- /* RBAC cannot confine `create` to a name or a type, and creating a Secret of the right type is
enough to be given any service account's token. Other metadata is not checked, as mutating webhooks
add their own first. */ -}}
{{- if and .Values.rbac.create .Values.rbac.secrets (include "aerospike-operator.guards" .) }}
{{- $name := include "aerospike-operator.globalName" . }}
{{- $user := printf "system:serviceaccount:%s:%s" .Release.Namespace (include "aerospike-operator.serviceAccountName" .) }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}-secrets
  labels:
    {{- include "aerospike-operator.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [secrets]
        operations: [CREATE]
  matchConditions:
    - name: by-the-operator
      expression: request.userInfo.username == {{ squote $user }}
  variables:
    - name: isCertificate
      expression: >-
        request.namespace == {{ squote .Release.Namespace }} &&
        object.metadata.name == '{{ $name }}-tls' &&
        object.type in ['Opaque', 'kubernetes.io/tls']
    - name: isPasswords
      expression: >-
        object.type == 'Opaque' &&
        object.metadata.?labels[?'acko.io/logins-of'].hasValue() &&
        object.metadata.name == object.metadata.labels['acko.io/logins-of'] + '-generated-passwords' &&
        has(object.data) && object.data.all(key, key in ['admin', 'exporter', 'seal'])
  validations:
    - expression: variables.isCertificate || variables.isPasswords
      reason: Forbidden
      message: The operator may create no Secret but a cluster's generated passwords and its own certificate.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}-secrets
  labels:
    {{- include "aerospike-operator.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}-secrets
  validationActions: [Deny]
{{- end }}
