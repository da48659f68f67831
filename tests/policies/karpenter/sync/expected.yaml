# The operator is not made to outlast the node class, whose finalizer ends the machines.
target: argocd
namespace: ns
order:
- [EC2NodeClass/linux, NodePool/spot]
- [Deployment/operator, NodePool/spot]
findings: [operator-removed-first]
