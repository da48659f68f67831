# All that the Kafka needs to become healthy moves with it.
target: argocd
namespace: ns
order:
- [KafkaNodePool/brokers, Kafka/bus, KafkaTopic/orders]
- [KafkaNodePool/controllers, Kafka/bus]
- [StorageClass/fast, KafkaTopic/orders]
- [Secret/bus-clients-ca, KafkaTopic/orders]
- [Deployment/operator, KafkaTopic/orders]
needs:
- {object: Deployment/shop, needs: [KafkaUser/shop]}
findings: []
