# RabbitMQ's cluster operator, and the topology operator, which needs the broker to delete a queue.
apiVersion: postrender/v1
kind: Policy
kinds:
  - group: rabbitmq.com
    kind: RabbitmqCluster
    version: v1beta1
    operator: {images: ["*rabbitmq*cluster-operator:*", "*rabbitmq*cluster-operator@*"]}
    ready: AllReplicasReady
    finalizer: true
    needs: [{kind: Secret, name: "{spec.tls.secretName}"}]
    creates:
      - {kind: Secret, name: "{metadata.name}-default-user"}
      - {kind: Service, name: "{metadata.name}", port: 5672}
  - group: rabbitmq.com
    kind: [Binding, Exchange, Federation, OperatorPolicy, Permission, Policy, Queue, SchemaReplication,
           Shovel, TopicPermission, User, Vhost]
    version: v1beta1
    operator: {images: "*messaging-topology-operator*"}
    ready: Ready
    finalizer: true
    needs:
      - group: rabbitmq.com
        kind: RabbitmqCluster
        name: "{spec.rabbitmqClusterReference.name}"
        namespace: "{spec.rabbitmqClusterReference.namespace}"
        until: ready
  - group: rabbitmq.com
    kind: User
    creates: [{kind: Secret, name: "{metadata.name}-user-credentials"}]
