target: argocd
namespace: ns
needs:
- {object: SealedSecret/login, needs: [Deployment/operator]}
- {object: Deployment/web, needs: [SealedSecret/login]}
findings: []
