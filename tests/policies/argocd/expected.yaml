target: argocd
namespace: ns
order:
- [AppProject/writers, Application/blog]
findings: []
