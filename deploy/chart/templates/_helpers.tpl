{{/* Short enough for the longest suffix that a Service gets. */}}
{{- define "aerospike-operator.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) (contains .Chart.Name .Release.Name) -}}
{{- .Values.fullnameOverride | default $name | trunc 50 | trimSuffix "-" -}}
{{- end }}

{{/* For what lives outside the release's namespace, where two releases may share a name. */}}
{{- define "aerospike-operator.globalName" -}}
{{- $name := include "aerospike-operator.fullname" . -}}
{{- ternary $name (printf "%s.%s" $name .Release.Namespace) (eq $name .Release.Namespace) -}}
{{- end }}

{{- define "aerospike-operator.selectorLabels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "aerospike-operator.labels" -}}
{{ include "aerospike-operator.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 }}
{{- end }}

{{- define "aerospike-operator.serviceAccountName" -}}
{{- if .Values.serviceAccount.create -}}
{{- .Values.serviceAccount.name | default (include "aerospike-operator.fullname" .) -}}
{{- else -}}
{{- required "set serviceAccount.name, since serviceAccount.create is false" .Values.serviceAccount.name -}}
{{- end -}}
{{- end }}

{{- define "aerospike-operator.image" -}}
{{- with .Values.image -}}
{{- if .digest -}}
{{ .repository }}@{{ .digest }}
{{- else -}}
{{- /* A values file gives a numeric tag as a float, which would print with an exponent. */ -}}
{{ .repository }}:{{ kindIs "string" .tag | ternary (.tag | default $.Chart.AppVersion) (int64 .tag) }}
{{- end -}}
{{- end -}}
{{- end }}

{{/* watch.selector in the syntax of `--selector`. */}}
{{- define "aerospike-operator.selector" -}}
{{- $terms := list -}}
{{- range $key, $value := .Values.watch.selector.matchLabels -}}
{{- $terms = append $terms (printf "%s=%s" $key $value) -}}
{{- end -}}
{{- range .Values.watch.selector.matchExpressions -}}
{{- if has .operator (list "In" "NotIn") -}}
{{- if not .values }}{{ fail (printf "watch.selector: %s %s needs values" .key .operator) }}{{ end -}}
{{- $terms = append $terms (printf "%s %s (%s)" .key (lower .operator) (join "," .values)) -}}
{{- else -}}
{{- $terms = append $terms (printf "%s%s" (ternary "" "!" (eq .operator "Exists")) .key) -}}
{{- end -}}
{{- end -}}
{{- join "," $terms -}}
{{- end }}

{{/* Not empty if admission policies are installed. Unless the values say, they are wherever the
release has anything else that is cluster-scoped, as whoever installs it then has the rights. */}}
{{- define "aerospike-operator.guards" -}}
{{- with .Values -}}
{{- $roles := and .rbac.create (or (not .watch.namespaces) .rbac.readClusterScoped .rbac.aggregateToUserRoles) -}}
{{- $stated := (.admissionPolicies | default dict).enabled -}}
{{- if kindIs "bool" $stated | ternary $stated (or .crds.install .webhook.enabled $roles) }}true{{ end -}}
{{- end -}}
{{- end }}
