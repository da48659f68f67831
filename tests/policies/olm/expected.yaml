target: argocd
namespace: ns
order:
- [CatalogSource/ours, Subscription/queues, Broker/main]
- [OperatorGroup/everywhere, Broker/main]
findings: []
