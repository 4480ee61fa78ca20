{{- /* After its drain, a gateway takes up to 11 s to finish its requests. */ -}}
{{- $grace := add .Values.gateway.drainSeconds 20 -}}
{{ include "hookline.role" (dict "root" . "component" "gateway" "port" 8400 "grace" $grace) }}
---
apiVersion: v1
kind: Service
metadata: {{- include "hookline.metadata" (list . "gateway") | nindent 2 }}
spec:
  selector: {{- include "hookline.selector" (list . "gateway") | nindent 4 }}
  ports:
    - {name: http, port: 8400, targetPort: http}
