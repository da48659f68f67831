apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  template:
    spec:
      containers: [{name: main, image: "victoriametrics/operator:v0"}]
---
apiVersion: operator.victoriametrics.com/v1beta1
kind: VMAgent
metadata: {name: scraper}
---
apiVersion: operator.victoriametrics.com/v1beta1
kind: VMSingle
metadata: {name: metrics}
