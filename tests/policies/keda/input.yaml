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
      - {name: main, image: 'ghcr.io/kedacore/keda:2'}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker}
spec:
  template:
    metadata:
      labels: {app: worker}
    spec:
      containers:
      - {name: main, image: 'app:1'}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: worker}
spec:
  scaleTargetRef: {name: worker}
