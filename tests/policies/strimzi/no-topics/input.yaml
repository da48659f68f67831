apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  template:
    spec:
      containers: [{name: main, image: "quay.io/strimzi/operator:1"}]
---
apiVersion: kafka.strimzi.io/v1
kind: Kafka
metadata: {name: bus}
spec: {entityOperator: {topicOperator: {}, userOperator: {}}}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaNodePool
metadata: {name: brokers, labels: {strimzi.io/cluster: bus}}
spec: {storage: {type: jbod, volumes: [{id: 0, type: persistent-claim, class: fast}]}}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaNodePool
metadata: {name: controllers, labels: {strimzi.io/cluster: bus}}
