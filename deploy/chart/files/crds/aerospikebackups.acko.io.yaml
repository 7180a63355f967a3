# Written by `make generate`. Do not edit.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: aerospikebackups.acko.io
  labels:
    acko.io/keep: 'true'
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: acko.io
  scope: Namespaced
  names:
    kind: AerospikeBackup
    listKind: AerospikeBackupList
    plural: aerospikebackups
    singular: aerospikebackup
    shortNames:
    - asb
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Cluster
      type: string
      jsonPath: '.spec.cluster'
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
            - cluster
            - storage
            properties:
              cluster:
                description: An AerospikeCluster of either group. One in another namespace must list this
                  one in its annotation acko.io/allow-backups-from.
                type: string
                maxLength: 127
                pattern: ^([a-z0-9][-a-z0-9]*/)?[a-z0-9][-a-z0-9]*$
              namespaces:
                description: 'Default: all.'
                type: array
                items:
                  type: string
                  minLength: 1
                  maxLength: 63
                  pattern: ^[^,;:\x00-\x1f\x7f]*$
                maxItems: 1024
              sets:
                description: 'Default: all.'
                type: array
                items:
                  type: string
                  minLength: 1
                  maxLength: 63
                  pattern: ^[^,;:\x00-\x1f\x7f]*$
                maxItems: 1024
              encryption:
                description: The key for AES-256.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                required:
                - secretName
                properties:
                  secretName:
                    description: Has an RSA private key in PEM.
                    type: string
                    minLength: 1
                    maxLength: 253
                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                  key:
                    description: 'Its key there. Default: key.pem.'
                    type: string
                    minLength: 1
                    maxLength: 64
                    pattern: ^[-A-Za-z0-9_.]*$
              parallel:
                description: 'How many absctl processes run. Default: 1.'
                type: integer
                minimum: 1
                maximum: 64
              recordsPerSecond:
                description: 'A limit for all of them. Default: none.'
                type: integer
                minimum: 0
                maximum: 2147483647
              bandwidth:
                description: 'A limit for all of them, in MiB/s. Default: none.'
                type: integer
                minimum: 0
                maximum: 2147483647
              timeout:
                description: 'A run fails after this long. Default: 24h.'
                type: string
                pattern: ^(0|(([0-9]{1,9}(?:\.[0-9]{1,9})?)(ms|s|m|h)){1,4})$
              delayRestartsFor:
                description: 'The longest that a run holds up the cluster''s restarts. Default: 1h.'
                type: string
                pattern: ^(0|(([0-9]{1,9}(?:\.[0-9]{1,9})?)(ms|s|m|h)){1,4})$
              login:
                description: 'Default: the cluster''s user with the fewest privileges that suffice.'
                type: object
                x-kubernetes-preserve-unknown-fields: true
                required:
                - user
                - secretName
                properties:
                  user:
                    description: A user of the database.
                    type: string
                    minLength: 1
                    maxLength: 253
                  secretName:
                    description: Has the key `password`.
                    type: string
                    minLength: 1
                    maxLength: 253
                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
              tlsSecretName:
                description: 'Has ca.crt, tls.crt and tls.key. Default: operatorClientCert''s files.'
                type: string
                maxLength: 253
                pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
              image:
                description: 'Has absctl and sh. Default: aerospike/absctl:1.3.0.'
                type: string
                maxLength: 512
                pattern: ^[-A-Za-z0-9_.:/@+\[\]]*$
              podSpec:
                description: The Job's pod.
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
                  resources:
                    description: Requests and limits.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  serviceAccountName:
                    description: The account whose cloud identity is used. It needs no API access.
                    type: string
                    maxLength: 253
                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                  priorityClassName:
                    description: The pod's PriorityClass.
                    type: string
                    maxLength: 253
                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                  imagePullSecrets:
                    description: For `image`, and for the operator's, which the pod runs too.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  securityContext:
                    description: Replaces the default, in which the user and the volume's group are 65532.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  containerSecurityContext:
                    description: Replaces the default, which is Pod Security's strictest.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  env:
                    description: Variables, such as a proxy's.
                    type: array
                    items:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  metadata:
                    description: Added to the pod.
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
              storage:
                description: One of claim, s3, gcs and azure.
                type: object
                x-kubernetes-preserve-unknown-fields: true
                properties:
                  claim:
                    description: A PersistentVolumeClaim of this namespace.
                    type: string
                    maxLength: 253
                    pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                  s3:
                    description: An S3 bucket.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required:
                    - bucket
                    properties:
                      bucket:
                        description: It must exist.
                        type: string
                        minLength: 1
                        maxLength: 222
                        pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                      region:
                        description: 'Default: the pod''s AWS_REGION, or us-east-1.'
                        type: string
                        maxLength: 64
                        pattern: ^[-A-Za-z0-9_.]*$
                      endpoint:
                        description: For a server other than Amazon's.
                        type: string
                        maxLength: 512
                        pattern: ^(https?://[^\s@?#/]+(/[^\s@?#]*)?)?$
                      secretName:
                        description: Has AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Without it, the
                          pod's own identity is used.
                        type: string
                        maxLength: 253
                        pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                  gcs:
                    description: A Google Cloud Storage bucket.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required:
                    - bucket
                    properties:
                      bucket:
                        description: It must exist.
                        type: string
                        minLength: 1
                        maxLength: 222
                        pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                      secretName:
                        description: Has a service account's key as key.json. Without it, the pod's own
                          identity is used.
                        type: string
                        maxLength: 253
                        pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                  azure:
                    description: An Azure Blob container.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    required:
                    - account
                    - container
                    properties:
                      account:
                        description: The storage account.
                        type: string
                        minLength: 1
                        maxLength: 64
                        pattern: ^[-A-Za-z0-9_.]*$
                      container:
                        description: It must exist.
                        type: string
                        minLength: 1
                        maxLength: 222
                        pattern: ^[A-Za-z0-9][-A-Za-z0-9_.]*$
                      endpoint:
                        description: 'Default: the account''s, in the public cloud.'
                        type: string
                        maxLength: 512
                        pattern: ^(https?://[^\s@?#/]+(/[^\s@?#]*)?)?$
                      secretName:
                        description: Has AZURE_STORAGE_ACCOUNT_KEY; AZURE_STORAGE_SAS_TOKEN; or AZURE_TENANT_ID,
                          AZURE_CLIENT_ID and AZURE_CLIENT_SECRET. Without it, the pod's own identity
                          is used.
                        type: string
                        maxLength: 253
                        pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
                  path:
                    description: 'The backups go in <path>/<the AerospikeBackup''s name>. Default: the
                      top.'
                    type: string
                    maxLength: 512
                    pattern: ^[-A-Za-z0-9_./=+ ]*$
              schedule:
                description: Five-field cron. Without it, the backup runs once.
                type: string
                maxLength: 200
              incrementalSchedule:
                description: For backups of what has changed. These miss deletes.
                type: string
                maxLength: 200
              timeZone:
                description: 'Of the schedules, such as Europe/Paris. Default: UTC.'
                type: string
                maxLength: 64
              suspend:
                description: Start no run unless it is asked for.
                type: boolean
              keep:
                description: 'How many full backups stay, each with its incrementals. Default: all.'
                type: integer
                minimum: 1
                maximum: 2147483647
              compression:
                description: 'Default: none.'
                type: string
                enum:
                - none
                - zstd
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
