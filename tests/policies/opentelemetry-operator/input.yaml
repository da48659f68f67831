---
apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  template:
    metadata:
      labels: {app: operator}
    spec:
      containers:
      - {name: main, image: 'ghcr.io/open-telemetry/opentelemetry-operator/opentelemetry-operator:0'}
---
apiVersion: opentelemetry.io/v1beta1
kind: OpenTelemetryCollector
metadata: {name: agent}
