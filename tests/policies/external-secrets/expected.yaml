target: argocd
namespace: ns
order:
- [ClusterSecretStore/vault, ExternalSecret/login, Deployment/web]
findings: []
