{{- range $name, $environment := .Values.environments }}
{{- $job := print "publish-" $name }}
{{- $configMap := $environment.configMap }}

{{- with $environment.files }}
{{- $items := list }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "hookline.name" (list $ $job) }}
  namespace: {{ quote $.Release.Namespace }}
  labels: {{- include "hookline.labels" (list $ "publish") | nindent 4 }}
# A key cannot hold a slash, so the volume's items give each file its path.
binaryData:
  {{- range $path, $content := . }}
  {{- $key := print "file-" (sha256sum $path | trunc 16) }}
  {{- $items = append $items (dict "key" $key "path" $path) }}
  {{ $key }}: {{ b64enc $content | quote }}
  {{- end }}
{{- $configMap = dict "name" (include "hookline.name" (list $ $job)) "items" $items }}
{{- end }}

{{- if or $configMap $environment.directory }}
{{- $args := list "publish" ($environment.directory | default "/environment") "--env" $name }}
{{- range $var, $value := $environment.vars }}
{{- $args = append $args (printf "--var=%s=%s" $var $value) }}
{{- end }}
{{- $pod := dict "root" $ "component" "publish" "args" $args "resources" $.Values.jobs.resources "environment" $name "configMap" $configMap }}
---
{{- /* After the rollout, since the files may need the new release or a new Secret. */}}
{{ include "hookline.job" (merge (dict "name" $job "hooks" "post-install,post-upgrade,post-rollback") $pod) }}
{{- end }}
{{- end }}
