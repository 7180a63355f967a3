# Written by `make generate`. Do not edit.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: aerospikerestores.acko.io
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
    kind: AerospikeRestore
    listKind: AerospikeRestoreList
    plural: aerospikerestores
    singular: aerospikerestore
    shortNames:
    - asr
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
            - cluster
            - backup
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
              backup:
                description: An AerospikeBackup's name. It lends its storage, encryption, image and podSpec
                  where those are not stated. With `storage`, the object need not exist.
                type: string
                minLength: 1
                maxLength: 253
                pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)?$
              storage:
                description: As the backup stated it.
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
              time:
                description: 'Take the newest backup that was finished by then. Default: the newest of
                  all.'
                type: string
                maxLength: 40
              backupID:
                description: Take this backup.
                type: string
                pattern: ^[0-9]{0,16}$
              rename:
                description: By a namespace of the backup, the one that it goes to.
                type: object
                additionalProperties:
                  type: string
                  minLength: 1
                  maxLength: 63
                  pattern: ^[^,;:\x00-\x1f\x7f]*$
              merge:
                description: Which version of a record wins. Without it, a namespace with records is refused.
                type: string
                enum:
                - ''
                - Overwrite
                - KeepExisting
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
        x-kubernetes-validations:
        - rule: '!has(oldSelf.status) || !has(oldSelf.status.startedAt) || self.spec == oldSelf.spec'
          message: a restore runs once, and this one has started; delete it and create another
