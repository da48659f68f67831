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
      - {name: main, image: 'openpolicyagent/gatekeeper:v3'}
---
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: labels}
spec:
  crd:
    spec:
      names: {kind: Labels}
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: Labels
metadata: {name: owner}
