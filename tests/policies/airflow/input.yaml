---
apiVersion: batch/v1
kind: Job
metadata:
  name: rel-db-migrations
  annotations: {helm.sh/hook: post-install}
spec:
  template:
    metadata:
      labels: {app: rel-db-migrations}
    spec:
      containers:
      - {name: main, image: airflow, args: [bash, -c, exec airflow db migrate]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: scheduler}
spec:
  template:
    metadata:
      labels: {app: scheduler}
    spec:
      containers:
      - {name: main, image: 'app:1'}
      initContainers:
      - name: wait
        image: airflow
        args: [airflow, db, check-migrations]
