# Written by `make generate`. Do not edit.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: aerospikebackupservices.asdb.aerospike.com
  labels:
    acko.io/keep: 'true'
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: asdb.aerospike.com
  scope: Namespaced
  names:
    kind: AerospikeBackupService
    listKind: AerospikeBackupServiceList
    plural: aerospikebackupservices
    singular: aerospikebackupservice
  versions:
  - name: v1beta1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Phase
      type: string
      jsonPath: '.status.phase'
    - name: Age
      type: date
      jsonPath: '.metadata.creationTimestamp'
    - name: PhaseReason
      type: string
      jsonPath: '.status.phaseReason'
      priority: 1
    schema:
      openAPIV3Schema:
        description: Storage and policies for backups and restores.
        type: object
        required:
        - spec
        x-kubernetes-preserve-unknown-fields: true
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What is wanted.
            type: object
            x-kubernetes-preserve-unknown-fields: true
            required:
            - config
            properties:
              image:
                description: 'Has no effect: Jobs run absctl, and no service is deployed.'
                type: string
                maxLength: 512
                pattern: ^[-A-Za-z0-9_.:/@+\[\]]*$
              absctlImage:
                description: Has absctl and sh.
                type: string
                maxLength: 512
                pattern: ^[-A-Za-z0-9_.:/@+\[\]]*$
              config:
                description: '`backup-policies` and `storage`.'
                type: object
                x-kubernetes-preserve-unknown-fields: true
              secrets:
                description: Secrets that the config names files of.
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  required:
                  - secretName
                  - volumeMount
                  properties:
                    secretName:
                      description: A Secret of this namespace.
                      type: string
                      minLength: 1
                      maxLength: 253
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                    volumeMount:
                      description: Where the Jobs have it.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
              service:
                description: 'Has no effect: Jobs run absctl, and no service is deployed.'
                type: object
                x-kubernetes-preserve-unknown-fields: true
              resources:
                description: Requests and limits.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              podSpec:
                description: The Jobs' pods.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  affinity:
                    description: Affinity rules. A rack's zone and other pins are ANDed in.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  tolerations:
                    description: Taints that the pods tolerate.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  nodeSelector:
                    description: Labels that a node must have.
                    type: object
                    additionalProperties:
                      type: string
                      maxLength: 63
                      pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                  serviceContainer:
                    description: The Jobs' container.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      resources:
                        description: Requests and limits.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      securityContext:
                        description: The container's security context.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                  metadata:
                    description: Added to the pods.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      labels:
                        description: Labels to add.
                        type: object
                        additionalProperties:
                          type: string
                          maxLength: 63
                          pattern: ^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$
                      annotations:
                        description: Annotations to add.
                        type: object
                        additionalProperties:
                          type: string
                  serviceAccountName:
                    description: 'The pods'' account. Default: aerospike-backup-service.'
                    type: string
                    maxLength: 253
                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                  imagePullSecrets:
                    description: Secrets for pulling images.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
          status:
            description: What the operator last saw.
            type: object
            properties:
              phase:
                description: Completed, or Error if it is invalid.
                type: string
              phaseReason:
                description: The same in words.
                type: string
              observedGeneration:
                description: The generation that it describes.
                type: integer
