apiVersion: apps/v1
kind: Deployment
metadata: {name: velero}
spec:
  template:
    spec:
      containers: [{name: main, image: "velero/velero:v1"}]
---
apiVersion: v1
kind: Secret
metadata: {name: cloud}
---
apiVersion: velero.io/v1
kind: BackupStorageLocation
metadata: {name: default}
spec: {credential: {name: cloud, key: login}}
---
apiVersion: velero.io/v1
kind: Backup
metadata: {name: first}
spec: {storageLocation: default}
