apiVersion: apps/v1
kind: DaemonSet
metadata: {name: driver}
spec:
  template:
    spec:
      containers: [{name: main, image: "csi-secrets-store/driver:v1"}]
---
apiVersion: secrets-store.csi.x-k8s.io/v1
kind: SecretProviderClass
metadata: {name: login}
---
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {helm.sh/hook: pre-install}}
spec:
  template:
    spec:
      containers: [{name: main, image: "tool:1"}]
      volumes:
        - name: login
          csi: {driver: secrets-store.csi.k8s.io, volumeAttributes: {secretProviderClass: login}}
