apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  template:
    spec:
      containers: [{name: main, image: "ghcr.io/tektoncd/operator/operator-0a:v0"}]
