target: argocd
namespace: ns
order:
- [Deployment/operator, RabbitmqCluster/broker, Queue/orders]
- [RabbitmqCluster/broker, User/shop, Permission/shop]
findings: []
