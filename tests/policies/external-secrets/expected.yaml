target: argocd
namespace: ns
order:
- [ClusterSecretStore/vault, ExternalSecret/login]
needs:
- {object: Deployment/web, needs: [ExternalSecret/login]}
- {object: ExternalSecret/mixed, needs: [ClusterSecretStore/vault, Password/random]}
- {object: ClusterExternalSecret/everywhere, needs: [ClusterSecretStore/vault]}
- {object: Deployment/worker, needs: [ClusterExternalSecret/everywhere]}
findings: []
