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
