# Written by `make generate`. Do not edit.
---
apiVersion: v1
kind: Namespace
metadata:
  name: aerospike-operator
  labels:
    acko.io/keep: 'true'
    pod-security.kubernetes.io/enforce: restricted
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
