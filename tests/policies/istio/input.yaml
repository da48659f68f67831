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
      - {name: main, image: 'docker.io/istio/operator:1'}
---
apiVersion: install.istio.io/v1alpha1
kind: IstioOperator
metadata: {name: mesh}
