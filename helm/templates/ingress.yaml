{{- $ingress := .Values.ingress -}}
{{- if $ingress.enabled -}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "hookline.metadata" (list . "gateway") | nindent 2 }}
  {{- with $ingress.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with $ingress.tlsSecret }}
  tls:
    - hosts: [{{ quote $ingress.host }}]
      secretName: {{ quote . }}
  {{- end }}
  rules:
    - host: {{ required "ingress.enabled needs ingress.host" $ingress.host | quote }}
      http:
        # Never the root: /metrics and the probes share the port.
        paths:
          {{- range list "/hooks" "/channels" "/decide" "/files" "/auth" (and $ingress.api "/api") | compact }}
          - path: {{ . }}
            pathType: Prefix
            backend:
              service:
                name: {{ include "hookline.name" (list $ "gateway") }}
                port: {name: http}
          {{- end }}
{{- end }}
