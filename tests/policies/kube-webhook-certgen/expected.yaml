target: argocd
namespace: ns
needs:
- object: Deployment/hook
  needs: [Job/create]
- object: Job/patch
  needs: [Job/create]
- object: ValidatingWebhookConfiguration/guard
  needs: [Job/patch]
findings: []
