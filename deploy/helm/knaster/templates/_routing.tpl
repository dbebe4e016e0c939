{{- /*
Sets $hashed_<count> to the workspace's replica among `count`. Replica N claims one workspace in N + 1, and the highest
claim wins, so a new replica takes an equal share from the others and nothing else moves. nginx's own `hash` will not
do: its ring loses a server whose name does not resolve, which is a failover.

Images are stored by this function. It can never change.
*/}}
{{- define "knaster.hash" -}}
{{- $count := int . -}}
map "{{ range untilStep (int (sub $count 1)) 0 -1 }}${claim_{{ . }}}{{ end }}0:" $hashed_{{ $count }} {
  "~^(\d+):" $1;
}
{{- end }}

{{- define "knaster.claim" -}}
{{- $hundredths := div 10000 (add1 .) -}}
split_clients "${workspace}/{{ . }}" $claim_{{ . }} {
  {{ printf "%d.%02d%%" (div $hundredths 100) (mod $hundredths 100) }} "{{ . }}:";
  * "";
}
{{- end }}

{{- /* Patterns, since nginx compares plain keys without regard to case. */}}
{{- define "knaster.placements" }}
{{- range $workspace, $replica := . }}
  "~^{{ regexQuoteMeta $workspace }}$" {{ int $replica }};
{{- end }}
{{- end }}

{{- /* Sets $workspace, its replicas $now and $next, and $route, which is empty while those differ. */}}
{{- define "knaster.routing" -}}
{{- $routing := .Values.routing }}
{{- $hashed := int $routing.hashed }}
{{- $next := int $routing.next | default $hashed -}}
map $http_knaster_workspace $workspace {
  "" "default";
  default $http_knaster_workspace;
}
{{- range untilStep 1 (int (max $hashed $next)) 1 }}
{{ include "knaster.claim" . }}
{{- end }}
{{- range list $hashed $next | uniq }}
{{ include "knaster.hash" . }}
{{- end }}
map $workspace $now {
  {{- include "knaster.placements" $routing.placements }}
  default $hashed_{{ $hashed }};
}
map $workspace $next {
  {{- include "knaster.placements" $routing.moves }}
  {{- include "knaster.placements" $routing.placements }}
  default $hashed_{{ $next }};
}
map "$now:$next" $route {
  {{- range until (int .Values.replicas) }}
  {{ . }}:{{ . }} replica_{{ . }};
  {{- end }}
  default "";
}
{{- end }}
