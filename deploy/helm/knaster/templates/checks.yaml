{{- $routing := .Values.routing }}
{{- $replicas := int .Values.replicas }}

{{- if not (or .Values.insecure (and .Values.tls.secretName .Values.tokens.secretName)) }}
{{- fail "set tls.secretName and tokens.secretName, or allow going without them with insecure=true" }}
{{- end }}

{{- if or (gt (len .Release.Name) 52) (not (regexMatch "^[a-z][-a-z0-9]*$" .Release.Name)) }}
{{- fail "the release's name also names Services: use at most 52 letters, digits and hyphens, and begin with a letter" }}
{{- end }}

{{- range .Values.extraEnv }}
{{- if eq .name "POD_NAME" }}
{{- fail "extraEnv cannot set POD_NAME, which gives each replica its port" }}
{{- end }}
{{- end }}

{{- range $name := list "hashed" "next" }}
{{- if gt (int (get $routing $name)) $replicas }}
{{- fail (printf "routing.%s is %d, but replicas is %d" $name (int (get $routing $name)) $replicas) }}
{{- end }}
{{- end }}

{{- range $name := list "placements" "moves" }}
{{- range $workspace, $replica := get $routing $name }}
{{- if ge (int $replica) $replicas }}
{{- fail (printf "routing.%s sends %s to replica %d, but the last is %d" $name $workspace (int $replica) (sub $replicas 1)) }}
{{- end }}
{{- end }}
{{- end }}

{{- /* `helm template` has no cluster to ask, and so makes no such check. */}}
{{- with lookup "v1" "ConfigMap" .Release.Namespace (printf "%s-proxy" .Release.Name) }}
{{- if not (has (toString (int $routing.hashed)) (list .data.hashed .data.next)) }}
{{- fail (printf "routing.hashed would go from %s to %d, and workspaces would look empty: first set routing.next to %[2]d and move them" .data.hashed (int $routing.hashed)) }}
{{- end }}
{{- end }}
