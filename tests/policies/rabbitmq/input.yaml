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
---
# Behind a PostSync hook, Argo CD waits for every object.
apiVersion: batch/v1
kind: Job
metadata: {name: smoke, annotations: {helm.sh/hook: post-install}}
spec: {template: {spec: {containers: [{name: main, image: "smoke:1"}]}}}
---
apiVersion: rabbitmq.com/v1beta1
kind: User
metadata: {name: shop}
spec:
  rabbitmqClusterReference: {name: broker}
---
apiVersion: rabbitmq.com/v1beta1
kind: Permission
metadata: {name: shop}
spec:
  rabbitmqClusterReference: {name: broker}
  userReference: {name: shop}
