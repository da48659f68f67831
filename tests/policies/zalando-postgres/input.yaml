---
apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  template:
    spec:
      containers:
      - name: main
        image: zalando/postgres-operator:2
        env: [{name: POSTGRES_OPERATOR_CONFIGURATION_OBJECT, value: settings}]
---
apiVersion: acid.zalan.do/v1
kind: OperatorConfiguration
metadata: {name: settings}
configuration: {workers: 2}
---
apiVersion: acid.zalan.do/v1
kind: postgresql
metadata: {name: db}
spec: {users: {shop_owner: []}}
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
        env: [{name: DB_HOST, value: db}]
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
        envFrom: [{secretRef: {name: shop-owner.db.credentials.postgresql.acid.zalan.do}}]
