---
apiVersion: psmdb.percona.com/v1
kind: PerconaServerMongoDB
metadata: {name: db}
spec:
  secrets: {users: logins}
  replsets: [{name: rs0, size: 3}]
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
        env: [{name: DB_HOST, value: db-rs0}]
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
        envFrom: [{secretRef: {name: logins}}]
