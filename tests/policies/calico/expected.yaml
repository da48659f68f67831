target: argocd
namespace: ns
order:
- [Deployment/operator, Installation/default, GlobalNetworkPolicy/deny]
- [Deployment/operator, APIServer/default, GlobalNetworkPolicy/deny]
findings: []
