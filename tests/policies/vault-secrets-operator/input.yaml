apiVersion: v1
kind: ServiceAccount
metadata: {name: reader}
---
apiVersion: secrets.hashicorp.com/v1beta1
kind: VaultConnection
metadata: {name: default}
spec: {address: "https://vault.example"}
---
apiVersion: secrets.hashicorp.com/v1beta1
kind: VaultAuth
metadata: {name: kubernetes}
spec: {method: kubernetes, kubernetes: {role: shop, serviceAccount: reader}}
---
apiVersion: secrets.hashicorp.com/v1beta1
kind: VaultDynamicSecret
metadata: {name: database}
spec: {vaultAuthRef: kubernetes, destination: {name: db-login, create: true}}
---
apiVersion: secrets.hashicorp.com/v1beta1
kind: VaultStaticSecret
metadata: {name: mail}
spec: {vaultAuthRef: kubernetes, destination: {name: mail-login, create: true}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {helm.sh/hook: pre-install}}
spec:
  template:
    spec:
      containers: [{name: main, image: "migrate:1"}]
      volumes: [{name: login, secret: {secretName: db-login}}]
