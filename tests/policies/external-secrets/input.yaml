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
---
apiVersion: generators.external-secrets.io/v1alpha1
kind: Password
metadata: {name: random}
---
apiVersion: external-secrets.io/v1
kind: ExternalSecret
metadata: {name: mixed}
spec:
  data: [{secretKey: user, sourceRef: {storeRef: {kind: ClusterSecretStore, name: vault}}}]
  dataFrom: [{sourceRef: {generatorRef: {kind: Password, name: random}}}]
---
apiVersion: external-secrets.io/v1
kind: ClusterExternalSecret
metadata: {name: everywhere}
spec: {externalSecretName: api-key, externalSecretSpec: {secretStoreRef: {kind: ClusterSecretStore, name: vault}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker}
spec:
  template:
    spec:
      containers: [{name: main, image: "app:1"}]
      volumes: [{name: key, secret: {secretName: api-key}}]
