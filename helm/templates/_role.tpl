{{/* A role's Deployment, disruption budget and autoscaler. Takes a dict of root, component, port and grace. */}}
{{- define "hookline.role" -}}
{{- $id := list .root .component -}}
{{- $role := get .root.Values .component -}}
{{- $args := list "serve" .component "--host" "0.0.0.0" "--port" (toString .port) -}}
{{- $scrape := dict "prometheus.io/scrape" "true" "prometheus.io/port" (toString .port) -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "hookline.metadata" $id | nindent 2 }}
spec:
  {{- if not $role.autoscaling.enabled }}
  replicas: {{ $role.replicas }}
  {{- end }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{- include "hookline.selector" $id | nindent 6 }}
  template:
    metadata:
      labels: {{- include "hookline.labels" $id | nindent 8 }}
      annotations: {{- mergeOverwrite $scrape (.root.Values.podAnnotations | default dict) | toYaml | nindent 8 }}
    spec:
      terminationGracePeriodSeconds: {{ .grace }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "hookline.selector" $id | nindent 14 }}
      {{- include "hookline.pod" (merge (dict "args" $args "resources" $role.resources) .) | nindent 6 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "hookline.metadata" $id | nindent 2 }}
spec:
  maxUnavailable: {{ $role.maxUnavailable }}
  # Pods that wait for a database must not hold up the draining of a node.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "hookline.selector" $id | nindent 6 }}
{{- if $role.autoscaling.enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{- include "hookline.metadata" $id | nindent 2 }}
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: {{ include "hookline.name" $id }}
  minReplicas: {{ $role.replicas }}
  maxReplicas: {{ $role.autoscaling.maxReplicas }}
  metrics: {{- toYaml $role.autoscaling.metrics | nindent 4 }}
{{- end }}
{{- end }}
