---
apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  template:
    spec:
      containers:
      - name: main
        image: nvidia/gpu-operator:26
---
apiVersion: nvidia.com/v1
kind: ClusterPolicy
metadata: {name: gpus}
spec: {driver: {enabled: true}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: model}
spec:
  template:
    spec:
      containers:
      - name: main
        image: model:1
      runtimeClassName: nvidia
