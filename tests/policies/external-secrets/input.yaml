---
apiVersion: external-secrets.io/v1
kind: ClusterSecretStore
metadata: {name: vault}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: login}
spec:
  secretStoreRef: {kind: ClusterSecretStore, name: vault}
  target: {name: db-login}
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
      - name: db-login
        secret: {secretName: db-login}
---
# Behind a PostSync hook, Argo CD waits for every object.
apiVersion: batch/v1
kind: Job
metadata: {name: smoke, annotations: {helm.sh/hook: post-install}}
spec: {template: {spec: {containers: [{name: main, image: "smoke:1"}]}}}
