{{- /* A runtime takes up to about 15 s to hand its sessions back. */ -}}
{{ include "hookline.role" (dict "root" . "component" "runtime" "port" 8401 "grace" 30) }}
