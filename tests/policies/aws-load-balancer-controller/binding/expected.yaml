# The controller is not made to outlast the binding, whose finalizer empties the target group.
target: argocd
namespace: ns
unchanged: true
findings: [operator-removed-first]
