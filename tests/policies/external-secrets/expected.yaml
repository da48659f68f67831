target: argocd
namespace: ns
order:
- [ClusterSecretStore/vault, ExternalSecret/login]
needs:
- {object: Deployment/web, needs: [ExternalSecret/login]}
findings: []
