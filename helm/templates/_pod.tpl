{{/*
The spec of every pod. Takes a dict of root, component, args and resources, with `port` for a
server, and `environment` and perhaps `configMap` for a publisher.
*/}}
{{- define "hookline.pod" -}}
{{- $values := .root.Values -}}
{{- $mounts := include "hookline.mounts" . | fromYamlArray -}}
automountServiceAccountToken: false
# A Service named hookline-kafka, say, would add variables that look like Hookline's own.
enableServiceLinks: false
{{- range $key, $value := dict "securityContext" $values.podSecurityContext "nodeSelector" $values.nodeSelector "tolerations" $values.tolerations }}
{{- if $value }}
{{ $key }}: {{- toYaml $value | nindent 2 }}
{{- end }}
{{- end }}
{{- with $values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
containers:
  - name: {{ .component }}
    image: {{ printf "%s:%s" $values.image.repository ($values.image.tag | default .root.Chart.AppVersion) | quote }}
    imagePullPolicy: {{ $values.image.pullPolicy }}
    command: [hookline]
    args:
      {{- range .args }}
      - {{ include "hookline.text" . }}
      {{- end }}
    env: {{- include "hookline.env" . | nindent 6 }}
    {{- with $values.envSecrets }}
    envFrom:
      {{- range . }}
      - secretRef: {name: {{ quote . }}}
      {{- end }}
    {{- end }}
    {{- with .port }}
    ports:
      - {name: http, containerPort: {{ . }}}
    startupProbe:
      httpGet: {path: /healthz, port: http}
      periodSeconds: 2
      failureThreshold: 60
    livenessProbe:
      httpGet: {path: /healthz, port: http}
      timeoutSeconds: 5
      failureThreshold: 6
    readinessProbe:
      httpGet: {path: /readyz, port: http}
      periodSeconds: 5
      timeoutSeconds: 5
    {{- end }}
    resources: {{- toYaml (.resources | default dict) | nindent 6 }}
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: {drop: [ALL]}
    terminationMessagePolicy: FallbackToLogsOnError
    volumeMounts:
      {{- range $mounts }}
      - {name: {{ .name }}, mountPath: {{ .path }}}
      {{- end }}
volumes:
  {{- range $mounts }}
  - {{ omit . "path" | toYaml | nindent 4 | trim }}
  {{- end }}
{{- end }}

{{- define "hookline.env" -}}
{{- $values := .root.Values -}}
- name: HOOKLINE_DATABASE_URL
  valueFrom:
    secretKeyRef:
      name: {{ required "database.existingSecret must name the Secret with PostgreSQL's URL" $values.database.existingSecret | quote }}
      key: {{ quote $values.database.key }}
- name: HOOKLINE_SECRETS_DIR
  value: /etc/hookline/secrets
{{- if eq .component "gateway" }}
- name: HOOKLINE_PUBLIC_URL
  value: {{ include "hookline.publicUrl" .root | include "hookline.text" }}
- name: HOOKLINE_DRAIN
  value: {{ $values.gateway.drainSeconds }}s
{{- with $values.apiKey.existingSecret }}
- name: HOOKLINE_API_KEY
  valueFrom:
    secretKeyRef: {name: {{ quote . }}, key: {{ quote $values.apiKey.key }}}
{{- end }}
{{- end }}
{{- if and .port $values.kafka.brokers }}
- name: HOOKLINE_KAFKA_BROKERS
  value: {{ join "," $values.kafka.brokers | quote }}
{{- with $values.kafka.existingSecret }}
- name: HOOKLINE_KAFKA_USERNAME
  valueFrom:
    secretKeyRef: {name: {{ quote . }}, key: username}
- name: HOOKLINE_KAFKA_PASSWORD
  valueFrom:
    secretKeyRef: {name: {{ quote . }}, key: password}
{{- end }}
{{- end }}
{{- range $name, $value := $values.env }}
- name: {{ quote $name }}
  value: {{ include "hookline.text" $value }}
{{- end }}
{{- end }}

{{/* Volumes, each with the `path` to mount it at. Whole folders, since a subPath is never updated. */}}
{{- define "hookline.mounts" -}}
- {name: tmp, path: /tmp, emptyDir: {sizeLimit: 64Mi}}
{{- range $index, $secret := .root.Values.certificateSecrets }}
- name: certificates-{{ $index }}
  path: /etc/hookline/certificates/{{ $secret }}
  secret: {secretName: {{ quote $secret }}}
{{- end }}
{{- range $name, $environment := .root.Values.environments }}
{{- if and $environment.existingSecret (or $.port (eq $name ($.environment | default ""))) }}
- name: secrets-{{ $name }}
  path: /etc/hookline/secrets/{{ $name }}
  secret: {secretName: {{ quote $environment.existingSecret }}}
{{- end }}
{{- end }}
{{- with .configMap }}
- {name: environment, path: /environment, configMap: {{ toJson . }}}
{{- end }}
{{- end }}

{{/* A Job that Helm runs at the moments in `hooks`. Takes that and `name`, beside the pod's dict. */}}
{{- define "hookline.job" -}}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "hookline.name" (list .root .name) }}
  namespace: {{ quote .root.Release.Namespace }}
  labels: {{- include "hookline.labels" (list .root .component) | nindent 4 }}
  annotations:
    helm.sh/hook: {{ .hooks }}
    # One that failed stays, for its log.
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 2
  template:
    metadata:
      labels: {{- include "hookline.labels" (list .root .component) | nindent 8 }}
      {{- with .root.Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      restartPolicy: Never
      {{- include "hookline.pod" . | nindent 6 }}
{{- end }}
