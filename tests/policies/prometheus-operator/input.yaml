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
      - {name: main, image: 'quay.io/prometheus-operator/prometheus-operator:v0'}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: prometheus}
---
apiVersion: monitoring.coreos.com/v1
kind: Prometheus
metadata: {name: main}
spec: {serviceAccountName: prometheus, additionalScrapeConfigs: {name: scrapes, key: jobs}}
---
apiVersion: v1
kind: Secret
metadata: {name: scrapes}
