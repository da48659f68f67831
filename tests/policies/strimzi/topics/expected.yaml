# All that the Kafka needs to become healthy moves with it.
target: argocd
namespace: ns
order:
- [Kafka/bus, KafkaTopic/orders]
- [KafkaNodePool/brokers, KafkaTopic/orders]
- [KafkaNodePool/controllers, KafkaTopic/orders]
- [StorageClass/fast, KafkaTopic/orders]
- [Secret/bus-clients-ca, KafkaTopic/orders]
- [Deployment/operator, KafkaTopic/orders]
needs:
- {object: Deployment/shop, needs: [KafkaUser/shop]}
findings: []
