{{/* Takes (list $ suffix). The release's name gives way, so that suffixes stay apart. */}}
{{- define "hookline.name" -}}
{{- $release := (first .).Release.Name -}}
{{- $prefix := contains "hookline" $release | ternary $release (print $release "-hookline") -}}
{{ $prefix | trunc (sub 62 (len (last .)) | int) | trimAll "-." }}-{{ last . }}
{{- end }}

{{/* Takes (list $ component). */}}
{{- define "hookline.selector" -}}
app.kubernetes.io/name: hookline
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Takes (list $ component). */}}
{{- define "hookline.labels" -}}
{{ include "hookline.selector" . }}
app.kubernetes.io/version: {{ (first .).Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ (first .).Release.Service }}
{{- end }}

{{/* Takes (list $ component). */}}
{{- define "hookline.metadata" -}}
name: {{ include "hookline.name" . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels: {{- include "hookline.labels" . | nindent 2 }}
{{- end }}

{{/* An argument or a variable's value. Kubernetes would expand $(NAME) in it, and halve $$. */}}
{{- define "hookline.text" -}}
{{ replace "$" "$$" . | toJson }}
{{- end }}

{{- define "hookline.publicUrl" -}}
{{- $ingress := .Values.ingress -}}
{{- if .Values.publicUrl -}}
{{ .Values.publicUrl }}
{{- else if $ingress.enabled -}}
http{{ if $ingress.tlsSecret }}s{{ end }}://{{ $ingress.host }}
{{- else -}}
http://127.0.0.1:8400
{{- end -}}
{{- end }}
