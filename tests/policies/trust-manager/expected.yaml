target: argocd
namespace: cert-manager
needs:
- {object: Bundle/roots, needs: [Certificate/authority, Deployment/operator]}
order:
- [Bundle/roots, Job/register]
- [Certificate/authority, Job/register]
findings: []
