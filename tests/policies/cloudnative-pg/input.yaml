---
apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata: {name: db}
spec: {instances: 1}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: {helm.sh/hook: post-install}
spec:
  template:
    metadata:
      labels: {app: migrate}
    spec:
      containers:
      - name: main
        image: app:1
        env:
        - {name: PGHOST, value: db-rw}
      volumes:
      - name: db-app
        secret: {secretName: db-app}
