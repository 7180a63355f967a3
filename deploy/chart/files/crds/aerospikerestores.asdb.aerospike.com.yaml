# Written by `make generate`. Do not edit.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: aerospikerestores.asdb.aerospike.com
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
    kind: AerospikeRestore
    listKind: AerospikeRestoreList
    plural: aerospikerestores
    singular: aerospikerestore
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
    - name: Records
      type: integer
      jsonPath: '.status.records.inserted'
    - name: Reason
      type: string
      jsonPath: '.status.reason'
    - name: Age
      type: date
      jsonPath: '.metadata.creationTimestamp'
    - name: PhaseReason
      type: string
      jsonPath: '.status.phaseReason'
      priority: 1
    schema:
      openAPIV3Schema:
        description: One restore.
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
            - backupService
            - type
            - config
            properties:
              backupService:
                description: Has the Secrets.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                required:
                - name
                - namespace
                properties:
                  name:
                    description: An AerospikeBackupService.
                    type: string
                    minLength: 1
                    maxLength: 253
                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                  namespace:
                    description: This object's own namespace.
                    type: string
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
              type:
                description: How the backup is chosen.
                type: string
                enum:
                - Full
                - Incremental
                - Timestamp
              config:
                description: The destination, the policy and the backup.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              pollingPeriod:
                description: 'Has no effect: status follows the Job.'
                type: string
                pattern: ^(0|(([0-9]{1,9}(?:\.[0-9]{1,9})?)(ms|s|m|h)){1,4})$
          status:
            description: What the operator last saw.
            type: object
            properties:
              phase:
                description: Pending, Running, Completed, Failed, Scheduled, Suspended or Error.
                type: string
              reason:
                description: The cause of the phase, as a code.
                type: string
              phaseReason:
                description: The same in words.
                type: string
              observedGeneration:
                description: The generation that it describes.
                type: integer
              run:
                description: The run that is under way.
                type: object
                properties:
                  id:
                    description: Its start, in milliseconds since 1970.
                    type: string
                  kind:
                    description: Full, Incremental or Restore.
                    type: string
                  job:
                    description: Its Job.
                    type: string
                  jobCreated:
                    description: Whether that has been seen.
                    type: boolean
                  startedAt:
                    description: When it began.
                    type: string
                  cluster:
                    description: As namespace/name.
                    type: string
                  delaysRestartsUntil:
                    description: The cluster's restarts wait until then.
                    type: string
              progress:
                description: How far it has come.
                type: object
                properties:
                  step:
                    description: What the Job is doing.
                    type: string
                  percent:
                    description: Of that step.
                    type: integer
              startedAt:
                description: When it began. The spec is fixed from then on.
                type: string
              finishedAt:
                description: When it ended.
                type: string
              job:
                description: Its Job.
                type: string
              backup:
                description: The backup that was restored.
                type: object
                properties:
                  id:
                    description: For a restore's backupID.
                    type: string
                  kind:
                    description: Full or Incremental.
                    type: string
                  time:
                    description: When it was finished.
                    type: string
                  records:
                    description: How many it has.
                    type: integer
                  bytes:
                    description: The size of its files.
                    type: integer
              records:
                description: What became of its records.
                type: object
                properties:
                  read:
                    description: In the files.
                    type: integer
                  inserted:
                    description: Written.
                    type: integer
                  existed:
                    description: Left alone, as the cluster had them.
                    type: integer
                  fresher:
                    description: Left alone, as the cluster had a later generation.
                    type: integer
                  expired:
                    description: Left out, as their TTL had run out.
                    type: integer
                  skipped:
                    description: Left out, as they were not asked for.
                    type: integer
                  ignored:
                    description: Refused by the cluster.
                    type: integer
                  indexes:
                    description: Secondary indexes.
                    type: integer
                  udfs:
                    description: UDF modules.
                    type: integer
              job-id:
                description: The run's id.
                type: integer
              restoreResult:
                description: '`records`, as AKO spells them.'
                type: object
                x-kubernetes-preserve-unknown-fields: true
        x-kubernetes-validations:
        - rule: '!has(oldSelf.status) || !has(oldSelf.status.startedAt) || self.spec == oldSelf.spec'
          message: a restore runs once, and this one has started; delete it and create another
