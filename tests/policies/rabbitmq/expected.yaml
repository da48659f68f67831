# The operator is not made to outlast the cluster, whose claims go with it.
target: argocd
namespace: ns
order:
- [RabbitmqCluster/broker, Queue/orders]
- [Deployment/operator, Queue/orders]
- [RabbitmqCluster/broker, User/shop, Permission/shop]
findings: [operator-removed-first]
