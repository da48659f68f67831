---
apiVersion: k8s.mariadb.com/v1alpha1
kind: MariaDB
metadata: {name: db}
spec:
  username: shop
  passwordSecretKeyRef: {name: shop-login, key: password, generate: true}
---
apiVersion: k8s.mariadb.com/v1alpha1
kind: Database
metadata: {name: orders}
spec: {mariaDbRef: {name: db}}
---
apiVersion: k8s.mariadb.com/v1alpha1
kind: Connection
metadata: {name: dsn}
spec: {mariaDbRef: {name: db}, secretName: shop-dsn}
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
        envFrom: [{secretRef: {name: shop-login}}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: report
  annotations: {helm.sh/hook: post-install}
spec:
  template:
    spec:
      containers:
      - name: main
        image: app:1
        envFrom: [{secretRef: {name: shop-dsn}}]
