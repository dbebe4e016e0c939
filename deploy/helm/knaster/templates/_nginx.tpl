{{- define "knaster.nginx" -}}
{{- $tls := .Values.tls.secretName -}}
daemon off;
pid /tmp/nginx.pid;
error_log stderr warn;
worker_processes {{ int .Values.proxy.workers }};
worker_shutdown_timeout {{ int .Values.proxy.drainSeconds }}s;
events {
  worker_connections 4096;
}

http {
  access_log off;
  server_tokens off;
  {{- range list "client_body" "proxy" "fastcgi" "scgi" "uwsgi" }}
  {{ . }}_temp_path /tmp/{{ . }};
  {{- end }}
  resolver {{ .Values.proxy.resolver | default (printf "kube-dns.kube-system.svc.%s" .Values.clusterDomain) }} valid=1s ipv6=off;
  resolver_timeout 2s;
  {{- include "knaster.routing" . | nindent 2 }}

  # One server each, so there is nowhere to fail over to.
  {{- range until (int .Values.replicas) }}
  upstream replica_{{ . }} {
    zone replicas 4m;
    server {{ $.Release.Name }}-{{ . }}.{{ $.Release.Name }}-replicas.{{ $.Release.Namespace }}.svc.{{ $.Values.clusterDomain }}:{{ add (include "knaster.firstReplicaPort" $) . }} resolve max_fails=0;
    keepalive 64;
    keepalive_timeout 30s;
  }
  {{- end }}
  {{- if $tls }}

  # A path with a variable is read for each handshake, so a renewed certificate needs no restart.
  map "" $tls {
    default /etc/knaster/tls;
  }
  {{- end }}

  server {
    listen 0.0.0.0:7470{{ if $tls }} ssl{{ end }} so_keepalive=on;
    http2 on;
    {{- if $tls }}
    ssl_certificate $tls/tls.crt;
    ssl_certificate_key $tls/tls.key;
    grpc_ssl_verify on;
    grpc_ssl_verify_depth 4;
    grpc_ssl_trusted_certificate /etc/knaster/tls/ca.crt;
    grpc_ssl_name {{ include "knaster.serverName" . }};
    {{- end }}

    # Streams have no limit of size or time here. Deadlines, --idle-timeout and --max-call-seconds end them.
    client_max_body_size 0;
    client_body_timeout 24d;
    send_timeout 24d;
    grpc_read_timeout 24d;
    grpc_send_timeout 24d;
    keepalive_requests 1000000000;
    keepalive_time 24d;
    keepalive_timeout 1h;
    http2_max_concurrent_streams 1024;
    # An upload's flow-control window.
    client_body_buffer_size 1m;
    grpc_buffer_size 64k;
    grpc_connect_timeout 5s;
    grpc_socket_keepalive on;
    grpc_next_upstream off;

    location / {
      error_page 502 504 = @unavailable;
      error_page 503 = @held;
      if ($route = "") {
        return 503;
      }
      grpc_pass {{ if $tls }}grpcs{{ else }}grpc{{ end }}://$route;
    }
    location @unavailable {
      {{- include "knaster.unavailable" "replica $now, which has this workspace, does not answer" | nindent 6 }}
    }
    location @held {
      {{- include "knaster.unavailable" "this workspace is moving from replica $now to replica $next" | nindent 6 }}
    }
  }

  server {
    listen 0.0.0.0:{{ include "knaster.statusPort" . }};
    default_type text/plain;
    location = /ready {
      return 200 "ready\n";
    }
    location = /where {
      return 200 "workspace=$workspace now=$now next=$next\n";
    }
    location / {
      return 404;
    }
  }
}
{{- end }}

{{- define "knaster.unavailable" -}}
types {}
default_type application/grpc;
add_header grpc-status 14;
add_header grpc-message {{ quote . }};
return 200 "";
{{- end }}
