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
      - {name: main, image: 'bitnami/sealed-secrets-controller:0'}
---
apiVersion: bitnami.com/v1alpha1
kind: SealedSecret
metadata: {name: login}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - {name: main, image: 'app:1'}
      volumes:
      - name: login
        secret: {secretName: login}
