# Written by `make generate`. Do not edit.
# Never delete this in an uninstall: it keeps the CRDs, and so every database.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: keep.acko.io
spec:
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector:
      matchLabels:
        acko.io/keep: 'true'
    resourceRules:
    - apiGroups:
      - apiextensions.k8s.io
      apiVersions:
      - '*'
      resources:
      - customresourcedefinitions
      operations:
      - DELETE
      scope: '*'
    - apiGroups:
      - ''
      apiVersions:
      - '*'
      resources:
      - namespaces
      operations:
      - DELETE
      scope: '*'
  validations:
  - expression: 'false'
    reason: Forbidden
    messageExpression: '''It is kept, as any Aerospike databases in it would be deleted too. To delete
      it all the same, first run `kubectl label '' + request.resource.resource + '' '' + oldObject.metadata.name
      + '' acko.io/keep-`.'''
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: keep.acko.io
spec:
  policyName: keep.acko.io
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: protect.acko.io
spec:
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - acko.io
      apiVersions:
      - '*'
      resources:
      - aerospikeclusters
      operations:
      - DELETE
      scope: '*'
    - apiGroups:
      - asdb.aerospike.com
      apiVersions:
      - '*'
      resources:
      - aerospikeclusters
      operations:
      - DELETE
      scope: '*'
  validations:
  - expression: '!oldObject.?spec.?deletionProtection.orValue(false) || has(namespaceObject.metadata.deletionTimestamp)'
    reason: Forbidden
    messageExpression: '''It has spec.deletionProtection. To delete it, first set that to false.'''
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: protect.acko.io
spec:
  policyName: protect.acko.io
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: protect-namespaces.acko.io
spec:
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - ''
      apiVersions:
      - '*'
      resources:
      - namespaces
      operations:
      - DELETE
      scope: '*'
  validations:
  - expression: '!params.?spec.?deletionProtection.orValue(false)'
    reason: Forbidden
    messageExpression: '''The AerospikeCluster '' + params.metadata.name + '' in it has spec.deletionProtection.
      To delete it, first set that to false.'''
  failurePolicy: Ignore
  paramKind:
    apiVersion: acko.io/v1alpha1
    kind: AerospikeCluster
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: protect-namespaces.acko.io
spec:
  policyName: protect-namespaces.acko.io
  validationActions:
  - Deny
  paramRef:
    parameterNotFoundAction: Allow
    selector: {}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: protect-namespaces.asdb.aerospike.com
spec:
  matchConstraints:
    matchPolicy: Equivalent
    namespaceSelector: {}
    objectSelector: {}
    resourceRules:
    - apiGroups:
      - ''
      apiVersions:
      - '*'
      resources:
      - namespaces
      operations:
      - DELETE
      scope: '*'
  validations:
  - expression: '!params.?spec.?deletionProtection.orValue(false)'
    reason: Forbidden
    messageExpression: '''The AerospikeCluster '' + params.metadata.name + '' in it has spec.deletionProtection.
      To delete it, first set that to false.'''
  failurePolicy: Ignore
  paramKind:
    apiVersion: asdb.aerospike.com/v1
    kind: AerospikeCluster
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: protect-namespaces.asdb.aerospike.com
spec:
  policyName: protect-namespaces.asdb.aerospike.com
  validationActions:
  - Deny
  paramRef:
    parameterNotFoundAction: Allow
    selector: {}
