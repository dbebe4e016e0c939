{{- define "knaster.labels" -}}
app.kubernetes.io/name: knaster
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "knaster.daemonLabels" -}}
{{ include "knaster.labels" . }}
app.kubernetes.io/component: daemon
{{- end }}

{{- define "knaster.proxyLabels" -}}
{{ include "knaster.labels" . }}
app.kubernetes.io/component: proxy
{{- end }}

{{- define "knaster.serverName" -}}
{{ .Values.tls.serverName | default (printf "%s.%s.svc" .Release.Name .Release.Namespace) }}
{{- end }}

{{- /*
Replica N listens on this port plus N. DNS is cached, and a pod's address may pass to another pod: with one port for
all, a replica would then take its neighbour's calls, and their workspaces would look empty.
*/}}
{{- define "knaster.firstReplicaPort" }}7500{{ end }}

{{- /* The daemon's health checks, and the proxy's /ready and /where. */}}
{{- define "knaster.statusPort" }}7471{{ end }}

{{- define "knaster.containerSecurity" -}}
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
capabilities:
  drop: [ALL]
{{- end }}
