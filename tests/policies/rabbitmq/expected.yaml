target: argocd
namespace: ns
order:
- [Deployment/operator, RabbitmqCluster/broker, Queue/orders]
findings: []
