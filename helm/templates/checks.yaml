{{- /* Rules between values, which the schema could only state with an obscure message. */ -}}

{{- range $name, $role := pick .Values "gateway" "runtime" }}
{{- if and $role.autoscaling.enabled (or (lt (int $role.replicas) 1) (gt (int $role.replicas) (int $role.autoscaling.maxReplicas))) }}
{{- fail (printf "%s.replicas must be from 1 to %s.autoscaling.maxReplicas, unless autoscaling is off" $name $name) }}
{{- end }}
{{- end }}

{{- range $name, $environment := .Values.environments }}
{{- $sources := len (pick $environment "files" "configMap" "directory") }}
{{- if gt $sources 1 }}
{{- fail (printf "environments.%s takes only one of files, configMap and directory" $name) }}
{{- else if and $environment.vars (eq $sources 0) }}
{{- fail (printf "environments.%s.vars needs files, configMap or directory to publish" $name) }}
{{- end }}
{{- end }}

{{- if and .Values.ingress.enabled .Values.ingress.api (not .Values.apiKey.existingSecret) }}
{{- fail "ingress.api needs apiKey.existingSecret" }}
{{- end }}

{{- if and .Values.kafka.existingSecret (not .Values.kafka.brokers) }}
{{- fail "kafka.existingSecret needs kafka.brokers" }}
{{- end }}

{{- $owned := dict
  "HOOKLINE_API_KEY" "apiKey.existingSecret"
  "HOOKLINE_DATABASE_URL" "database.existingSecret"
  "HOOKLINE_DRAIN" "gateway.drainSeconds"
  "HOOKLINE_KAFKA_BROKERS" "kafka.brokers"
  "HOOKLINE_KAFKA_PASSWORD" "kafka.existingSecret"
  "HOOKLINE_KAFKA_USERNAME" "kafka.existingSecret"
  "HOOKLINE_PUBLIC_URL" "publicUrl"
  "HOOKLINE_SECRETS_DIR" "environments.<name>.existingSecret"
}}
{{- range $name, $_ := .Values.env }}
{{- with get $owned $name }}
{{- fail (printf "env.%s is the chart's to set. Use %s." $name .) }}
{{- end }}
{{- end }}
