---
apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  template:
    metadata:
      labels: {app: operator}
    spec:
      containers:
      - {name: main, image: 'rabbitmqoperator/cluster-operator:2'}
---
apiVersion: rabbitmq.com/v1beta1
kind: RabbitmqCluster
metadata: {name: broker}
---
apiVersion: rabbitmq.com/v1beta1
kind: Queue
metadata: {name: orders}
spec:
  rabbitmqClusterReference: {name: broker}
