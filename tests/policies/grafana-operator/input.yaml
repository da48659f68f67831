apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  template:
    spec:
      containers: [{name: main, image: "grafana/grafana-operator:v5"}]
---
apiVersion: grafana.integreatly.org/v1beta1
kind: Grafana
metadata: {name: main}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: orders}
---
apiVersion: grafana.integreatly.org/v1beta1
kind: GrafanaDashboard
metadata: {name: orders}
spec: {configMapRef: {name: orders, key: json}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: import, annotations: {helm.sh/hook: pre-install}}
spec:
  template:
    spec:
      containers: [{name: main, image: "tool:1", envFrom: [{secretRef: {name: main-admin-credentials}}]}]
