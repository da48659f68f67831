---
apiVersion: pgv2.percona.com/v2
kind: PerconaPGCluster
metadata: {name: db}
spec:
  users: [{name: shop}]
  proxy: {pgBouncer: {port: 6432}}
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
        env: [{name: DB_HOST, value: db-pgbouncer}]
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
        envFrom: [{secretRef: {name: db-pguser-shop}}]
