apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  template:
    spec:
      containers: [{name: main, image: "victoriametrics/operator:v0"}]
---
apiVersion: operator.victoriametrics.com/v1
kind: VLSingle
metadata: {name: logs}
