---
apiVersion: pxc.percona.com/v1
kind: PerconaXtraDBCluster
metadata: {name: db}
spec: {haproxy: {enabled: true}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  annotations: {helm.sh/hook: post-install}
spec:
  template:
    spec:
      containers:
      - name: main
        image: app:1
        env: [{name: DB_HOST, value: db-haproxy}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: seed
  annotations: {helm.sh/hook: post-install}
spec:
  template:
    spec:
      containers:
      - name: main
        image: app:1
        envFrom: [{secretRef: {name: db-secrets}}]
