# For clients.
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "knaster.proxyLabels" . | nindent 4 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "knaster.proxyLabels" . | nindent 4 }}
  ports:
    - name: grpc
      port: {{ int .Values.service.port }}
      targetPort: grpc
---
# Gives each replica its stable name, as soon as its pod has an address.
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-replicas
  labels: {{- include "knaster.daemonLabels" . | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "knaster.daemonLabels" . | nindent 4 }}
  ports:
    - name: health
      port: {{ include "knaster.statusPort" . }}
    {{- if .Values.metrics.enabled }}
    - name: metrics
      port: 7472
    {{- end }}
---
# Names every proxy, those that are ending too, for knaster-rebalance.
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-proxies
  labels: {{- include "knaster.proxyLabels" . | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "knaster.proxyLabels" . | nindent 4 }}
  ports:
    - name: status
      port: {{ include "knaster.statusPort" . }}
