# Written by `make generate`. Do not edit.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: aerospikebackups.asdb.aerospike.com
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
    kind: AerospikeBackup
    listKind: AerospikeBackupList
    plural: aerospikebackups
    singular: aerospikebackup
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
    - name: Last Success
      type: date
      jsonPath: '.status.lastSuccess.time'
    - name: Next Run
      type: string
      jsonPath: '.status.nextRun'
    - name: Kept
      type: integer
      jsonPath: '.status.backupCount'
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
        description: Backups of a cluster, once or on a schedule.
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
            - config
            properties:
              backupService:
                description: Has the storage and policies.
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
              config:
                description: '`aerospike-cluster` and `backup-routines`.'
                type: object
                x-kubernetes-preserve-unknown-fields: true
              onDemandBackups:
                description: A run, now.
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  required:
                  - id
                  - routineName
                  properties:
                    id:
                      description: Each id runs once.
                      type: string
                      minLength: 1
                      maxLength: 253
                    routineName:
                      description: One of this object's routines.
                      type: string
                      minLength: 1
                      maxLength: 253
                    type:
                      description: 'Default: Full.'
                      type: string
                      enum:
                      - Full
                      - Incremental
                    delay:
                      description: How long to wait first.
                      type: string
                      pattern: ^(0|(([0-9]{1,9}(?:\.[0-9]{1,9})?)(ms|s|m|h)){1,4})$
                maxItems: 1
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
              lastSuccess:
                description: The newest backup.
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
              lastFailure:
                description: The last run that failed.
                type: object
                properties:
                  time:
                    description: When it failed.
                    type: string
                  reason:
                    description: The cause, as a code.
                    type: string
                  message:
                    description: The cause, in words.
                    type: string
                  job:
                    description: Its Job, whose log stays until the next run.
                    type: string
              lastRun:
                description: The last run that ended.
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
              lastOutcome:
                description: How it ended, in words.
                type: string
              nextRun:
                description: When the schedule next starts one.
                type: string
              backups:
                description: The newest 25, as of the last success.
                type: array
                items:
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
              backupCount:
                description: How many there were in all.
                type: integer
              scheduledUntil:
                description: By kind, the time up to which the schedule has been served.
                type: object
                additionalProperties:
                  type: string
              lastRequest:
                description: The last request for a run that was taken up.
                type: string
              routines:
                description: Each routine's status.
                type: object
                additionalProperties:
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
                    lastSuccess:
                      description: The newest backup.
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
                    lastFailure:
                      description: The last run that failed.
                      type: object
                      properties:
                        time:
                          description: When it failed.
                          type: string
                        reason:
                          description: The cause, as a code.
                          type: string
                        message:
                          description: The cause, in words.
                          type: string
                        job:
                          description: Its Job, whose log stays until the next run.
                          type: string
                    lastRun:
                      description: The last run that ended.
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
                    lastOutcome:
                      description: How it ended, in words.
                      type: string
                    nextRun:
                      description: When the schedule next starts one.
                      type: string
                    backups:
                      description: The newest 25, as of the last success.
                      type: array
                      items:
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
                    backupCount:
                      description: How many there were in all.
                      type: integer
                    scheduledUntil:
                      description: By kind, the time up to which the schedule has been served.
                      type: object
                      additionalProperties:
                        type: string
                    lastRequest:
                      description: The last request for a run that was taken up.
                      type: string
