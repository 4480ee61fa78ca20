# The manual is docs/kubernetes.md. Each Secret named here must exist before the install.

image:
  # No image is published: build the Dockerfile and push it to a registry of yours.
  repository: hookline
  # The chart's appVersion, if empty.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# The base of approval links. If empty: the Ingress's address, or else that of a port-forward.
publicUrl: ""

database:
  # Holds postgresql://user:password@host/name.
  existingSecret: hookline
  key: database-url

apiKey:
  # The server's own key. Without one, the API takes only stored keys and sign-ins.
  existingSecret: ""
  key: api-key

kafka:
  # Each as host:port. With none, gateways write straight to PostgreSQL.
  brokers: []
  # For SASL, with the keys `username` and `password`.
  existingSecret: ""

# By name. One with `files`, `configMap` or `directory` is published at each install and upgrade.
environments: {}
#  default:
#    existingSecret: shop-secrets    # a key for each {secret: name}
#    vars: {sender: approvals@example.com}
#    files:
#      deployments/shop.yaml: ...

# Further variables for every pod, as NAME: text.
env: {}
# Secrets whose keys become variables of every pod, such as ANTHROPIC_API_KEY.
envSecrets: []
# Secrets that every pod mounts at /etc/hookline/certificates/<name>.
certificateSecrets: []

ingress:
  enabled: false
  host: ""
  className: ""
  annotations: {}
  tlsSecret: ""
  # Whether /api is exposed, beside /hooks, /channels, /decide, /files and /auth.
  api: false

gateway:
  # With autoscaling, the least number.
  replicas: 2
  autoscaling:
    enabled: true
    maxReplicas: 4
    metrics:
      - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}
  maxUnavailable: 1
  resources:
    requests: {cpu: 500m, memory: 256Mi}
    limits: {memory: 1Gi}
  # How long a stopping pod serves on, while proxies learn that it is going.
  drainSeconds: 5

runtime:
  replicas: 2
  autoscaling:
    enabled: true
    maxReplicas: 4
    metrics:
      - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 80}}}
  maxUnavailable: 1
  resources:
    requests: {cpu: 500m, memory: 512Mi}
    limits: {memory: 2Gi}

# Migrating and publishing.
jobs:
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 512Mi}

# For every pod.
podAnnotations: {}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  seccompProfile: {type: RuntimeDefault}
nodeSelector: {}
tolerations: []
