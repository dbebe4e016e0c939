{{- $config := include "knaster.nginx" . -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-proxy
  labels: {{- include "knaster.proxyLabels" . | nindent 4 }}
data:
  # For the next upgrade to check against.
  hashed: {{ int .Values.routing.hashed | quote }}
  next: {{ int .Values.routing.next | quote }}
  nginx.conf: | {{- $config | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-proxy
  labels: {{- include "knaster.proxyLabels" . | nindent 4 }}
spec:
  replicas: {{ int .Values.proxy.replicas }}
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels: {{- include "knaster.proxyLabels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "knaster.proxyLabels" . | nindent 8 }}
      annotations:
        checksum/config: {{ sha256sum $config | quote }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add .Values.proxy.drainSeconds 10 }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.proxy.nodeSelector }}
      tolerations: {{ toJson .Values.proxy.tolerations }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "knaster.proxyLabels" . | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 101
        runAsGroup: 101
        fsGroup: 101
        seccompProfile:
          type: RuntimeDefault
        # Calls have no timeout in the proxy, so this is how it notices a node that has vanished.
        sysctls:
          - {name: net.ipv4.tcp_keepalive_time, value: "30"}
          - {name: net.ipv4.tcp_keepalive_intvl, value: "10"}
          - {name: net.ipv4.tcp_keepalive_probes, value: "3"}
      containers:
        - name: nginx
          image: {{ .Values.proxy.image | quote }}
          command: [nginx, -e, stderr, -c, /etc/knaster/proxy/nginx.conf]
          ports:
            - name: grpc
              containerPort: 7470
            - name: status
              containerPort: {{ include "knaster.statusPort" . }}
          readinessProbe:
            httpGet: {path: /ready, port: status}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /ready, port: status}
            timeoutSeconds: 5
          lifecycle:
            # New connections still arrive until the Service has let go of the pod.
            preStop:
              exec:
                command: [sleep, "5"]
          resources: {{- toYaml .Values.proxy.resources | nindent 12 }}
          securityContext: {{- include "knaster.containerSecurity" . | nindent 12 }}
          volumeMounts:
            - name: config
              mountPath: /etc/knaster/proxy
              readOnly: true
            - name: tmp
              mountPath: /tmp
            {{- if .Values.tls.secretName }}
            - name: tls
              mountPath: /etc/knaster/tls
              readOnly: true
            {{- end }}
      volumes:
        - name: config
          configMap:
            name: {{ .Release.Name }}-proxy
        - name: tmp
          emptyDir: {}
        {{- with .Values.tls.secretName }}
        - name: tls
          secret:
            secretName: {{ quote . }}
            defaultMode: 0440
        {{- end }}
