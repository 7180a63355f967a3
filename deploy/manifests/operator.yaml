# Written by `make generate`. Do not edit.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: aerospike-operator
  namespace: aerospike-operator
  labels:
    app.kubernetes.io/name: aerospike-operator
    app.kubernetes.io/instance: aerospike-operator
    app.kubernetes.io/version: '0.1.0'
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: aerospike-operator
      app.kubernetes.io/instance: aerospike-operator
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: aerospike-operator
  namespace: aerospike-operator
  labels:
    app.kubernetes.io/name: aerospike-operator
    app.kubernetes.io/instance: aerospike-operator
    app.kubernetes.io/version: '0.1.0'
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: aerospike-operator-keep
  labels:
    app.kubernetes.io/name: aerospike-operator
    app.kubernetes.io/instance: aerospike-operator
    app.kubernetes.io/version: '0.1.0'
rules:
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - validatingadmissionpolicies
  - validatingadmissionpolicybindings
  resourceNames:
  - keep.acko.io
  - protect.acko.io
  - protect-namespaces.acko.io
  - protect-namespaces.asdb.aerospike.com
  verbs:
  - get
  - create
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: aerospike-operator
  labels:
    app.kubernetes.io/name: aerospike-operator
    app.kubernetes.io/instance: aerospike-operator
    app.kubernetes.io/version: '0.1.0'
rules:
- apiGroups:
  - acko.io
  - asdb.aerospike.com
  resources:
  - aerospikeclusters
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - acko.io
  - asdb.aerospike.com
  resources:
  - aerospikeclusters/status
  verbs:
  - patch
- apiGroups:
  - acko.io
  - asdb.aerospike.com
  resources:
  - aerospikeclusters/scale
  verbs:
  - update
- apiGroups:
  - acko.io
  - asdb.aerospike.com
  resources:
  - aerospikebackups
  - aerospikebackupservices
  - aerospikerestores
  verbs:
  - list
  - watch
- apiGroups:
  - acko.io
  - asdb.aerospike.com
  resources:
  - aerospikebackups/status
  - aerospikebackupservices/status
  - aerospikerestores/status
  verbs:
  - patch
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - list
  - watch
  - create
  - delete
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - list
  - watch
  - patch
  - delete
- apiGroups:
  - ''
  resources:
  - pods/status
  - pods/resize
  verbs:
  - patch
- apiGroups:
  - ''
  resources:
  - configmaps
  - persistentvolumeclaims
  - services
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - apps
  resources:
  - statefulsets
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - policy
  resources:
  - poddisruptionbudgets
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - networking.k8s.io
  resources:
  - networkpolicies
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - cilium.io
  resources:
  - ciliumnetworkpolicies
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - monitoring.coreos.com
  resources:
  - prometheusrules
  - servicemonitors
  verbs:
  - get
  - list
  - watch
  - create
  - patch
  - delete
- apiGroups:
  - ''
  resources:
  - secrets
  verbs:
  - get
  - create
- apiGroups:
  - ''
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - autoscaling
  resources:
  - horizontalpodautoscalers
  verbs:
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: aerospike-operator-cluster-scoped
  labels:
    app.kubernetes.io/name: aerospike-operator
    app.kubernetes.io/instance: aerospike-operator
    app.kubernetes.io/version: '0.1.0'
rules:
- apiGroups:
  - ''
  resources:
  - nodes
  - persistentvolumes
  verbs:
  - list
  - watch
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - mutatingwebhookconfigurations
  - validatingwebhookconfigurations
  verbs:
  - list
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  resourceNames:
  - ed3f4371.aerospike.com
  - '96242fdf.aerospike.com'
  verbs:
  - list
- apiGroups:
  - acko.io
  resources:
  - aerospikeclustertemplates
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - acko.io
  resources:
  - aerospikeclustertemplates/status
  verbs:
  - patch
- apiGroups:
  - admissionregistration.k8s.io
  resources:
  - validatingwebhookconfigurations
  resourceNames:
  - aerospike-operator
  verbs:
  - get
  - list
  - watch
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: aerospike-operator-view
  labels:
    app.kubernetes.io/name: aerospike-operator
    app.kubernetes.io/instance: aerospike-operator
    app.kubernetes.io/version: '0.1.0'
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
rules:
- apiGroups:
  - acko.io
  - asdb.aerospike.com
  resources:
  - aerospikeclusters
  - aerospikeclusters/scale
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - acko.io
  resources:
  - aerospikebackups
  - aerospikerestores
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: aerospike-operator-edit
  labels:
    app.kubernetes.io/name: aerospike-operator
    app.kubernetes.io/instance: aerospike-operator
    app.kubernetes.io/version: '0.1.0'
    rbac.authorization.k8s.io/aggregate-to-edit: 'true'
rules:
- apiGroups:
  - acko.io
  - asdb.aerospike.com
  resources:
  - aerospikeclusters
  - aerospikeclusters/scale
  verbs:
  - create
  - update
  - patch
  - delete
- apiGroups:
  - acko.io
  - asdb.aerospike.com
  resources:
  - aerospikebackups
  - aerospikebackupservices
  - aerospikerestores
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: aerospike-operator-keep
  labels:
    app.kubernetes.io/name: aerospike-operator
    app.kubernetes.io/instance: aerospike-operator
    app.kubernetes.io/version: '0.1.0'
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: aerospike-operator-keep
subjects:
- kind: ServiceAccount
  name: aerospike-operator
  namespace: aerospike-operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: aerospike-operator
  labels:
    app.kubernetes.io/name: aerospike-operator
    app.kubernetes.io/instance: aerospike-operator
    app.kubernetes.io/version: '0.1.0'
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: aerospike-operator
subjects:
- kind: ServiceAccount
  name: aerospike-operator
  namespace: aerospike-operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: aerospike-operator-cluster-scoped
  labels:
    app.kubernetes.io/name: aerospike-operator
    app.kubernetes.io/instance: aerospike-operator
    app.kubernetes.io/version: '0.1.0'
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: aerospike-operator-cluster-scoped
subjects:
- kind: ServiceAccount
  name: aerospike-operator
  namespace: aerospike-operator
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: aerospike-operator-own
  namespace: aerospike-operator
  labels:
    app.kubernetes.io/name: aerospike-operator
    app.kubernetes.io/instance: aerospike-operator
    app.kubernetes.io/version: '0.1.0'
rules:
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - get
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  resourceNames:
  - aerospike-operator
  verbs:
  - get
  - update
- apiGroups:
  - ''
  resources:
  - secrets
  resourceNames:
  - aerospike-operator-tls
  verbs:
  - get
  - list
  - watch
  - create
  - patch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: aerospike-operator-own
  namespace: aerospike-operator
  labels:
    app.kubernetes.io/name: aerospike-operator
    app.kubernetes.io/instance: aerospike-operator
    app.kubernetes.io/version: '0.1.0'
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: aerospike-operator-own
subjects:
- kind: ServiceAccount
  name: aerospike-operator
  namespace: aerospike-operator
---
apiVersion: v1
kind: Service
metadata:
  name: aerospike-operator-metrics
  namespace: aerospike-operator
  labels:
    app.kubernetes.io/name: aerospike-operator
    app.kubernetes.io/instance: aerospike-operator
    app.kubernetes.io/version: '0.1.0'
    app.kubernetes.io/component: metrics
spec:
  selector:
    app.kubernetes.io/name: aerospike-operator
    app.kubernetes.io/instance: aerospike-operator
  ports:
  - name: metrics
    port: 8080
    targetPort: metrics
---
apiVersion: v1
kind: Service
metadata:
  name: aerospike-operator-webhook
  namespace: aerospike-operator
  labels:
    app.kubernetes.io/name: aerospike-operator
    app.kubernetes.io/instance: aerospike-operator
    app.kubernetes.io/version: '0.1.0'
    app.kubernetes.io/component: webhook
spec:
  selector:
    app.kubernetes.io/name: aerospike-operator
    app.kubernetes.io/instance: aerospike-operator
  ports:
  - name: https
    port: 443
    targetPort: webhook
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: aerospike-operator
  namespace: aerospike-operator
  labels:
    app.kubernetes.io/name: aerospike-operator
    app.kubernetes.io/instance: aerospike-operator
    app.kubernetes.io/version: '0.1.0'
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: aerospike-operator
      app.kubernetes.io/instance: aerospike-operator
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: aerospike-operator
        app.kubernetes.io/name: aerospike-operator
        app.kubernetes.io/version: '0.1.0'
    spec:
      serviceAccountName: aerospike-operator
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: DoNotSchedule
        nodeTaintsPolicy: Honor
        matchLabelKeys:
        - pod-template-hash
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: aerospike-operator
            app.kubernetes.io/instance: aerospike-operator
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: operator
        image: aerospike-operator:0.1.0
        imagePullPolicy: IfNotPresent
        args:
        - run
        - '--api-groups=acko.io,asdb.aerospike.com'
        - '--leader-elect'
        - '--lease-name=aerospike-operator'
        - '--metrics-bind-address=:8080'
        - '--webhook-configuration=aerospike-operator'
        - '--webhook-bind-address=:9443'
        - '--log-level=info'
        - '--workers=16'
        - '--unschedulable-timeout=10m'
        - '--scale-down-delay=5m'
        - '--resync-period=60s'
        ports:
        - name: metrics
          containerPort: 8080
        - name: webhook
          containerPort: 9443
        startupProbe:
          httpGet:
            path: /healthz
            port: metrics
          periodSeconds: 2
          timeoutSeconds: 2
          failureThreshold: 60
        readinessProbe:
          httpGet:
            path: /readyz
            port: metrics
          periodSeconds: 3
          timeoutSeconds: 3
        livenessProbe:
          httpGet:
            path: /healthz
            port: metrics
          periodSeconds: 10
          timeoutSeconds: 5
          failureThreshold: 6
        resources:
          limits:
            memory: '1Gi'
          requests:
            cpu: '100m'
            memory: '192Mi'
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - ALL
          readOnlyRootFilesystem: true
        terminationMessagePolicy: FallbackToLogsOnError
        volumeMounts:
        - name: tmp
          mountPath: /tmp
      volumes:
      - name: tmp
        emptyDir:
          medium: Memory
          sizeLimit: '16Mi'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: aerospike-operator
  labels:
    app.kubernetes.io/name: aerospike-operator
    app.kubernetes.io/instance: aerospike-operator
    app.kubernetes.io/version: '0.1.0'
webhooks:
- name: clusters.operator.acko.io
  admissionReviewVersions:
  - v1
  sideEffects: None
  timeoutSeconds: 2
  clientConfig:
    service:
      name: aerospike-operator-webhook
      namespace: aerospike-operator
      path: /validate
  failurePolicy: Ignore
  rules:
  - apiGroups:
    - acko.io
    - asdb.aerospike.com
    apiVersions:
    - '*'
    resources:
    - aerospikeclusters
    operations:
    - CREATE
    - UPDATE
    scope: Namespaced
  matchConditions:
  - name: not-being-deleted
    expression: '!has(object.metadata.deletionTimestamp)'
  - name: changes-what-is-checked
    expression: |-
      oldObject == null || object.spec != oldObject.spec ||
      ['kubectl.kubernetes.io/last-applied-configuration'].exists(key,
        object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key] &&
        object.metadata.?annotations[?key].orValue('').matches('"(security|ldap)":null')) ||
      ['acko.io/allow-data-loss', 'acko.io/autoscaler-min-size',
       'acko.io/autoscaler-max-size', 'acko.io/resync-template',
       'acko.io/maintenance-until', 'acko.io/allow-backups-from',
       'acko.io/records-checked-until', 'acko.io/take-over'].exists(key,
        object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key]) ||
      (object.metadata.?annotations[?'acko.io/autoscaler-min-size'].hasValue() && (
        object.metadata.annotations[?'kubectl.kubernetes.io/last-applied-configuration']
          .orValue('').matches('"size":[0-9]') ||
        object.metadata.?managedFields.orValue([]).exists(entry, !has(entry.subresource) &&
          entry.?fieldsV1[?'f:spec'][?'f:size'].hasValue())))
- name: scale.operator.acko.io
  admissionReviewVersions:
  - v1
  sideEffects: None
  timeoutSeconds: 2
  clientConfig:
    service:
      name: aerospike-operator-webhook
      namespace: aerospike-operator
      path: /validate
  failurePolicy: Ignore
  rules:
  - apiGroups:
    - acko.io
    - asdb.aerospike.com
    apiVersions:
    - '*'
    resources:
    - aerospikeclusters/scale
    operations:
    - UPDATE
    scope: Namespaced
- name: backups.operator.acko.io
  admissionReviewVersions:
  - v1
  sideEffects: None
  timeoutSeconds: 2
  clientConfig:
    service:
      name: aerospike-operator-webhook
      namespace: aerospike-operator
      path: /validate
  failurePolicy: Ignore
  rules:
  - apiGroups:
    - acko.io
    - asdb.aerospike.com
    apiVersions:
    - '*'
    resources:
    - aerospikebackups
    - aerospikebackupservices
    - aerospikerestores
    operations:
    - CREATE
    - UPDATE
    scope: Namespaced
  matchConditions:
  - name: not-being-deleted
    expression: '!has(object.metadata.deletionTimestamp)'
  - name: changes-what-is-checked
    expression: oldObject == null || object.spec != oldObject.spec
- name: templates.operator.acko.io
  admissionReviewVersions:
  - v1
  sideEffects: None
  timeoutSeconds: 2
  clientConfig:
    service:
      name: aerospike-operator-webhook
      namespace: aerospike-operator
      path: /validate
  failurePolicy: Ignore
  rules:
  - apiGroups:
    - acko.io
    apiVersions:
    - '*'
    resources:
    - aerospikeclustertemplates
    operations:
    - CREATE
    - UPDATE
    scope: Cluster
  matchConditions:
  - name: not-being-deleted
    expression: '!has(object.metadata.deletionTimestamp)'
  - name: changes-what-is-checked
    expression: |-
      oldObject == null || object.spec != oldObject.spec ||
      ['kubectl.kubernetes.io/last-applied-configuration'].exists(key,
        object.metadata.?annotations[?key] != oldObject.metadata.?annotations[?key] &&
        object.metadata.?annotations[?key].orValue('').matches('"(security|ldap)":null'))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: aerospike-operator-evictions
  labels:
    app.kubernetes.io/name: aerospike-operator
    app.kubernetes.io/instance: aerospike-operator
    app.kubernetes.io/version: '0.1.0'
spec:
  failurePolicy: Ignore
  paramKind:
    apiVersion: v1
    kind: Pod
  matchConstraints:
    resourceRules:
    - apiGroups:
      - ''
      apiVersions:
      - v1
      resources:
      - pods/eviction
      operations:
      - CREATE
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
  - expression: '!variables.containers.exists(c, c.name == ''aerospike-server'' && (has(c.state.running)
      || has(c.state.terminated) || c.?lastState.?terminated.hasValue()))'
    reason: Forbidden
    messageExpression: '''This pod may hold records, and its disruption budget does not count while it
      is Pending. '' + ''It waits for these containers to start: '' + variables.awaited.join('', '') +
      ''. '' + ''See why with `kubectl -n '' + request.namespace + '' describe pod '' + request.name +
      ''`, '' + ''mend that or correct aerospikeclusters.'' + params.metadata.labels[''acko.io/api-group'']
      + ''/'' + params.metadata.labels[''acko.io/cluster''] + '', and then drain again.'''
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: aerospike-operator-statefulsets
  labels:
    app.kubernetes.io/name: aerospike-operator
    app.kubernetes.io/instance: aerospike-operator
    app.kubernetes.io/version: '0.1.0'
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
    - apiGroups:
      - apps
      apiVersions:
      - v1
      resources:
      - statefulsets
      - statefulsets/scale
      operations:
      - UPDATE
      - DELETE
  matchConditions:
  - name: not-written-by-the-operator
    expression: request.?options.?fieldManager.orValue('') != 'aerospike-operator'
  - name: not-deleted-by-the-operator-or-the-garbage-collector
    expression: '!request.?options.?preconditions.?uid.hasValue()'
  variables:
  - name: terms
    expression: 'request.?subResource.orValue('''') == ''scale'' ? string(dyn(oldObject).status.?selector.orValue('''')).split('','')
      : dyn(oldObject).spec.selector.?matchLabels.orValue({}).map(key, string(key) + ''='' + string(oldObject.spec.selector.matchLabels[key]))'
  - name: groups
    expression: variables.terms.filter(t, t.startsWith('acko.io/api-group=')).map(t, t.split('=')[1])
  - name: clusters
    expression: variables.terms.filter(t, t.startsWith('acko.io/cluster=')).map(t, t.split('=')[1])
  - name: ours
    expression: size(variables.groups) > 0 && size(variables.clusters) > 0
  - name: edited
    expression: variables.ours && request.operation == 'UPDATE'
  - name: kubectl
    expression: '''`kubectl -n '' + request.namespace'
  - name: cluster
    expression: '''aerospikeclusters.'' + variables.groups[0] + ''/'' + variables.clusters[0]'
  validations:
  - expression: '!variables.edited || object.?spec.?replicas.orValue(0) == oldObject.?spec.?replicas.orValue(0)'
    reason: Forbidden
    messageExpression: '''Scaling this StatefulSet would add or remove Aerospike nodes with no safety
      check. '' + ''Scale the cluster instead, with '' + variables.kubectl + '' scale '' + variables.cluster
      + '' --replicas=N`, and aim any autoscaler at it too.'''
  - expression: '!variables.edited || request.?subResource.orValue('''') == ''scale'' || object.spec ==
      oldObject.spec'
    reason: Forbidden
    messageExpression: '''An edit of this StatefulSet would reach Aerospike nodes or their volumes with
      no safety '' + ''check. Use '' + variables.kubectl + '' edit '' + variables.cluster + ''` instead,
      and the '' + ''operator rolls the change out. To restart pods, use `kubectl aerospike restart`.'''
  - expression: '!variables.ours || request.operation != ''DELETE'' || request.?options.?propagationPolicy.orValue('''')
      == ''Orphan'' || request.?options.?orphanDependents.orValue(false) == true || !has(oldObject.metadata.ownerReferences)
      || has(namespaceObject.metadata.deletionTimestamp)'
    reason: Forbidden
    messageExpression: '''Deleting this StatefulSet would stop all its Aerospike nodes at once. '' + ''To
      remove a rack, use '' + variables.kubectl + '' edit '' + variables.cluster + ''`; '' + ''to delete
      the database, '' + variables.kubectl + '' delete '' + variables.cluster + ''`. '' + ''With --cascade=orphan
      the pods stay, and the operator makes the StatefulSet again.'''
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: aerospike-operator-deletions
  labels:
    app.kubernetes.io/name: aerospike-operator
    app.kubernetes.io/instance: aerospike-operator
    app.kubernetes.io/version: '0.1.0'
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
    - apiGroups:
      - acko.io
      - asdb.aerospike.com
      apiVersions:
      - '*'
      resources:
      - aerospikeclusters
      operations:
      - DELETE
  validations:
  - expression: '!oldObject.?status.?onDeletion.hasValue() || oldObject.?spec.?deletionProtection.orValue(false)
      || request.?options.?propagationPolicy.orValue('''') == ''Orphan'''
    messageExpression: string(oldObject.status.onDeletion)
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: aerospike-operator-secrets
  labels:
    app.kubernetes.io/name: aerospike-operator
    app.kubernetes.io/instance: aerospike-operator
    app.kubernetes.io/version: '0.1.0'
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups:
      - ''
      apiVersions:
      - v1
      resources:
      - secrets
      operations:
      - CREATE
  matchConditions:
  - name: by-the-operator
    expression: request.userInfo.username == 'system:serviceaccount:aerospike-operator:aerospike-operator'
  variables:
  - name: isCertificate
    expression: request.namespace == 'aerospike-operator' && object.metadata.name == 'aerospike-operator-tls'
      && object.type in ['Opaque', 'kubernetes.io/tls']
  - name: isPasswords
    expression: object.type == 'Opaque' && object.metadata.?labels[?'acko.io/logins-of'].hasValue() &&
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
  name: aerospike-operator-evictions
  labels:
    app.kubernetes.io/name: aerospike-operator
    app.kubernetes.io/instance: aerospike-operator
    app.kubernetes.io/version: '0.1.0'
spec:
  policyName: aerospike-operator-evictions
  validationActions:
  - Deny
  paramRef:
    parameterNotFoundAction: Allow
    selector:
      matchLabels:
        acko.io/budgeted: 'true'
      matchExpressions:
      - key: acko.io/cluster
        operator: Exists
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: aerospike-operator-statefulsets
  labels:
    app.kubernetes.io/name: aerospike-operator
    app.kubernetes.io/instance: aerospike-operator
    app.kubernetes.io/version: '0.1.0'
spec:
  policyName: aerospike-operator-statefulsets
  validationActions:
  - Deny
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: aerospike-operator-deletions
  labels:
    app.kubernetes.io/name: aerospike-operator
    app.kubernetes.io/instance: aerospike-operator
    app.kubernetes.io/version: '0.1.0'
spec:
  policyName: aerospike-operator-deletions
  validationActions:
  - Warn
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: aerospike-operator-secrets
  labels:
    app.kubernetes.io/name: aerospike-operator
    app.kubernetes.io/instance: aerospike-operator
    app.kubernetes.io/version: '0.1.0'
spec:
  policyName: aerospike-operator-secrets
  validationActions:
  - Deny
