---
apiVersion: elasticsearch.k8s.elastic.co/v1
kind: Elasticsearch
metadata: {name: logs}
spec: {version: 9.0.0, nodeSets: [{name: all, count: 1}]}
---
apiVersion: kibana.k8s.elastic.co/v1
kind: Kibana
metadata: {name: ui}
spec: {elasticsearchRef: {name: logs}}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: index
  annotations: {helm.sh/hook: post-install}
spec:
  template:
    spec:
      containers:
      - name: main
        image: app:1
        env: [{name: DB_HOST, value: logs-es-http}]
---
apiVersion: batch/v1
kind: Job
metadata:
  name: login
  annotations: {helm.sh/hook: post-install}
spec:
  template:
    spec:
      containers:
      - name: main
        image: app:1
        envFrom: [{secretRef: {name: logs-es-elastic-user}}]
