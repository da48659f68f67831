target: argocd
namespace: ns
order:
- [Deployment/operator, EC2NodeClass/linux, NodePool/spot]
findings: []
