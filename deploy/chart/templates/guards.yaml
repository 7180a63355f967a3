{{- /* The API server evaluates these itself, so they hold while no operator runs. They see other
people's requests too, so they ignore their own failures. */ -}}

{{/* From: root, name and perhaps action. */}}
{{- define "aerospike-operator.guardBinding" -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
{{ include "aerospike-operator.grantMetadata" . }}
spec:
  policyName: {{ .name }}
  validationActions: [{{ .action | default "Deny" }}]
  {{- with .root.Values.watch.namespaces }}
  matchResources:
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: In
          values: {{ toJson . }}
  {{- end }}
{{- end }}

{{- if include "aerospike-operator.guards" . }}
{{- $guard := dict "root" . "name" (print (include "aerospike-operator.globalName" .) "-evictions") }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "aerospike-operator.grantMetadata" $guard }}
spec:
  failurePolicy: Ignore
  # An Eviction holds only a name. So the policy runs once for each of our pods in the namespace.
  paramKind: {apiVersion: v1, kind: Pod}
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [pods/eviction]
        operations: [CREATE]
  # Kubernetes also skips the budget for a pod that has ended or is being deleted. Those are lost
  # to their cluster already.
  matchConditions:
    - name: is-the-evicted-pod
      expression: params.metadata.name == request.name
    - name: skips-its-budget
      expression: params.status.phase == 'Pending' && !has(params.metadata.deletionTimestamp)
  variables:
    - name: containers
      expression: params.status.?containerStatuses.orValue([])
    - name: awaited
      expression: variables.containers.filter(c, has(c.state.waiting)).map(c, string(c.name))
  validations:
    # A server that has stopped may have left records in its pod. Where it has not, the operator
    # takes the pod out of the budget, and so out of this policy.
    - expression: >-
        !variables.containers.exists(c, c.name == 'aerospike-server' &&
        (has(c.state.running) || has(c.state.terminated) || c.?lastState.?terminated.hasValue()))
      reason: Forbidden
      messageExpression: >-
        'This pod may hold records, and its disruption budget does not count while it is Pending. '
        + 'It waits for these containers to start: ' + variables.awaited.join(', ') + '. '
        + 'See why with `kubectl -n ' + request.namespace + ' describe pod ' + request.name + '`, '
        + 'mend that or correct aerospikeclusters.' + params.metadata.labels['acko.io/api-group']
        + '/' + params.metadata.labels['acko.io/cluster'] + ', and then drain again.'
---
{{ include "aerospike-operator.guardBinding" $guard }}
  paramRef:
    parameterNotFoundAction: Allow
    selector:
      matchLabels: {acko.io/budgeted: "true"}
      matchExpressions:
        - {key: acko.io/cluster, operator: Exists}
---
{{- $guard = dict "root" . "name" (print (include "aerospike-operator.globalName" .) "-statefulsets") }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "aerospike-operator.grantMetadata" $guard }}
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [statefulsets, statefulsets/scale]
        operations: [UPDATE, DELETE]
  # This guards against mistakes, not attacks. So it knows the operator by what it sends, and
  # works with any number of releases and with an operator outside a pod.
  matchConditions:
    - name: not-written-by-the-operator
      expression: request.?options.?fieldManager.orValue('') != 'aerospike-operator'
    - name: not-deleted-by-the-operator-or-the-garbage-collector
      expression: "!request.?options.?preconditions.?uid.hasValue()"
  variables:
    # A Scale has no labels, but it has the selector, as text. A selector cannot be edited.
    - name: terms
      expression: >-
        request.?subResource.orValue('') == 'scale'
        ? string(dyn(oldObject).status.?selector.orValue('')).split(',')
        : dyn(oldObject).spec.selector.?matchLabels.orValue({}).map(key,
        string(key) + '=' + string(oldObject.spec.selector.matchLabels[key]))
    - name: groups
      expression: variables.terms.filter(t, t.startsWith('acko.io/api-group=')).map(t, t.split('=')[1])
    - name: clusters
      expression: variables.terms.filter(t, t.startsWith('acko.io/cluster=')).map(t, t.split('=')[1])
    - name: ours
      expression: size(variables.groups) > 0 && size(variables.clusters) > 0
    - name: edited
      expression: variables.ours && request.operation == 'UPDATE'
    - name: kubectl
      expression: "'`kubectl -n ' + request.namespace"
    - name: cluster
      expression: "'aerospikeclusters.' + variables.groups[0] + '/' + variables.clusters[0]"
  validations:
    - expression: >-
        !variables.edited ||
        object.?spec.?replicas.orValue(0) == oldObject.?spec.?replicas.orValue(0)
      reason: Forbidden
      messageExpression: >-
        'Scaling this StatefulSet would add or remove Aerospike nodes with no safety check. '
        + 'Scale the cluster instead, with ' + variables.kubectl + ' scale ' + variables.cluster
        + ' --replicas=N`, and aim any autoscaler at it too.'
    - expression: >-
        !variables.edited || request.?subResource.orValue('') == 'scale' ||
        object.spec == oldObject.spec
      reason: Forbidden
      messageExpression: >-
        'An edit of this StatefulSet would reach Aerospike nodes or their volumes with no safety '
        + 'check. Use ' + variables.kubectl + ' edit ' + variables.cluster + '` instead, and the '
        + 'operator rolls the change out. To restart pods, use `kubectl aerospike restart`.'
    # One with no owner is what `--cascade=orphan` left of a cluster, and the user's to clear away.
    - expression: >-
        !variables.ours || request.operation != 'DELETE' ||
        request.?options.?propagationPolicy.orValue('') == 'Orphan' ||
        request.?options.?orphanDependents.orValue(false) == true ||
        !has(oldObject.metadata.ownerReferences) ||
        has(namespaceObject.metadata.deletionTimestamp)
      reason: Forbidden
      messageExpression: >-
        'Deleting this StatefulSet would stop all its Aerospike nodes at once. '
        + 'To remove a rack, use ' + variables.kubectl + ' edit ' + variables.cluster + '`; '
        + 'to delete the database, ' + variables.kubectl + ' delete ' + variables.cluster + '`. '
        + 'With --cascade=orphan the pods stay, and the operator makes the StatefulSet again.'
---
{{ include "aerospike-operator.guardBinding" $guard }}
---
{{- $guard = dict "root" . "action" "Warn" "name" (print (include "aerospike-operator.globalName" .) "-deletions") }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
{{ include "aerospike-operator.grantMetadata" $guard }}
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      - apiGroups: {{ toJson .Values.apiGroups }}
        apiVersions: ["*"]
        resources: [aerospikeclusters]
        operations: [DELETE]
  validations:
    - expression: >-
        !oldObject.?status.?onDeletion.hasValue() ||
        oldObject.?spec.?deletionProtection.orValue(false) ||
        request.?options.?propagationPolicy.orValue('') == 'Orphan'
      messageExpression: string(oldObject.status.onDeletion)
---
{{ include "aerospike-operator.guardBinding" $guard }}
{{- end }}

{{- define "aerospike-operator.deletionGuardRules" -}}
# The operator makes the policies that keep the CRDs and protected clusters, so that no uninstall
# removes them.
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingadmissionpolicies, validatingadmissionpolicybindings]
  resourceNames:
    - keep.acko.io
    - protect.acko.io
    - protect-namespaces.acko.io
    - protect-namespaces.asdb.aerospike.com
  verbs: [get, create, patch]
{{- end }}

{{- if and .Values.rbac.create (include "aerospike-operator.guards" .) }}
{{- $name := print (include "aerospike-operator.globalName" .) "-keep" }}
{{- $rules := include "aerospike-operator.deletionGuardRules" . }}
{{- include "aerospike-operator.grant" (dict "root" . "name" $name "rules" $rules) }}
{{- end }}
