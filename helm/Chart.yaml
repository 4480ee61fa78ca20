apiVersion: v2
name: hookline
description: Turns webhooks into durable agent workflows, with human approval by link
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.27.0-0"
