{{- $statusPort := include "knaster.statusPort" . -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "knaster.daemonLabels" . | nindent 4 }}
spec:
  serviceName: {{ .Release.Name }}-replicas
  replicas: {{ int .Values.replicas }}
  # No replica waits for another.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "knaster.daemonLabels" . | nindent 6 }}
  # Nothing below depends on `replicas` or `routing`, so changing them restarts no daemon.
  template:
    metadata:
      labels: {{- include "knaster.daemonLabels" . | nindent 8 }}
      annotations:
        {{- if .Values.metrics.enabled }}
        prometheus.io/scrape: "true"
        prometheus.io/port: "7472"
        {{- end }}
        {{- range $name, $value := .Values.podAnnotations }}
        {{ quote $name }}: {{ quote $value }}
        {{- end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      {{- /* `helm upgrade --reuse-values` from an older chart leaves out the values that are new. */}}
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds (.Values.stopSeconds | default 300) }}
      {{- with .Values.runtimeClassName }}
      runtimeClassName: {{ quote . }}
      {{- end }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      affinity: {{ toJson .Values.affinity }}
      tolerations: {{ toJson .Values.tolerations }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: knasterd
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command:
            - sh
            - -c
            - 'exec knasterd --listen "0.0.0.0:$(({{ include "knaster.firstReplicaPort" . }} + ${POD_NAME##*-}))" "$@"'
            - knasterd
          args:
            - --backend={{ if .Values.gpus }}cuda{{ else }}cpu{{ end }}
            - --data-dir=/var/lib/knaster
            - --health-listen=0.0.0.0:{{ $statusPort }}
            - --drain-seconds={{ int .Values.drainSeconds }}
            {{- if .Values.metrics.enabled }}
            - --metrics-listen=0.0.0.0:7472
            - --insecure-metrics
            {{- end }}
            {{- if .Values.tls.secretName }}
            - --tls-cert=/etc/knaster/tls/tls.crt
            - --tls-key=/etc/knaster/tls/tls.key
            {{- end }}
            {{- if .Values.tokens.secretName }}
            - --tokens=/etc/knaster/tokens/tokens
            {{- end }}
            {{- if .Values.insecure }}
            - --insecure
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef:
                  fieldPath: metadata.name
            {{- $variables := dict }}
            {{- if .Values.gpus }}
            {{- /* Where GKE mounts the driver. */}}
            {{- $_ := set $variables "LD_LIBRARY_PATH" "/usr/local/nvidia/lib64" }}
            {{- end }}
            {{- if .Values.tls.secretName }}
            {{- /* For commands that an operator runs in the pod. */}}
            {{- $_ := set $variables "KNASTER_TLS_CA" "/etc/knaster/tls/ca.crt" }}
            {{- $_ := set $variables "KNASTER_TLS_SERVER_NAME" (include "knaster.serverName" .) }}
            {{- end }}
            {{- range .Values.extraEnv }}
            {{- $_ := unset $variables .name }}
            {{- end }}
            {{- range $name, $value := $variables }}
            - name: {{ $name }}
              value: {{ quote $value }}
            {{- end }}
            {{- range .Values.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - name: health
              containerPort: {{ $statusPort }}
            {{- if .Values.metrics.enabled }}
            - name: metrics
              containerPort: 7472
            {{- end }}
          startupProbe:
            grpc:
              port: {{ $statusPort }}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 150
          readinessProbe:
            grpc:
              port: {{ $statusPort }}
            periodSeconds: 5
            timeoutSeconds: 5
          # Patient, since a restart loses the images that are not durable.
          livenessProbe:
            grpc:
              port: {{ $statusPort }}
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          {{- $resources := deepCopy .Values.resources }}
          {{- if .Values.gpus }}
          {{- $resources = mergeOverwrite $resources (dict "limits" (dict "nvidia.com/gpu" (int .Values.gpus))) }}
          {{- end }}
          resources: {{- toYaml $resources | nindent 12 }}
          securityContext: {{- include "knaster.containerSecurity" . | nindent 12 }}
          volumeMounts:
            - name: data
              mountPath: /var/lib/knaster
            - name: tmp
              mountPath: /tmp
            {{- range list "tls" "tokens" }}
            {{- if (get $.Values .).secretName }}
            - name: {{ . }}
              mountPath: /etc/knaster/{{ . }}
              readOnly: true
            {{- end }}
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: {}
        {{- range $name := list "tls" "tokens" }}
        {{- with (get $.Values $name).secretName }}
        - name: {{ $name }}
          secret:
            secretName: {{ quote . }}
            defaultMode: 0440
        {{- end }}
        {{- end }}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.storage.size }}
