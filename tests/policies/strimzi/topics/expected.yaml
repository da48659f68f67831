# A wave for the sake of the topic's finalizer would make the first sync await the CRDs.
target: argocd
namespace: ns
unchanged: true
needs:
- {object: Deployment/shop, needs: [KafkaUser/shop]}
- {object: KafkaTopic/orders, needs: [Kafka/bus]}
- object: Kafka/bus
  needs: [KafkaNodePool/brokers, KafkaNodePool/controllers, Secret/bus-clients-ca]
- {object: KafkaNodePool/brokers, needs: [StorageClass/fast]}
findings: []
