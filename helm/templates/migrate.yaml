{{- /* Runs before anything else of the release exists, so it may refer to nothing in it. */ -}}
{{- $pod := dict "root" . "component" "migrate" "args" (list "migrate") "resources" .Values.jobs.resources -}}
{{ include "hookline.job" (merge (dict "name" "migrate" "hooks" "pre-install,pre-upgrade") $pod) }}
