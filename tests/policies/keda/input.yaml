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
---
apiVersion: v1
kind: ConfigMap
metadata: {name: queue}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {name: queue}
spec: {configMapTargetRef: [{parameter: host, name: queue, key: host}]}
---
apiVersion: eventing.keda.sh/v1alpha1
kind: CloudEventSource
metadata: {name: audit}
