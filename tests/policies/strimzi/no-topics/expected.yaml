target: argocd
namespace: ns
unchanged: true
findings: []
