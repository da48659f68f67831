target: argocd
namespace: ns
order:
- [Deployment/core, Provider/storage, Bucket/photos]
- [Deployment/core, CompositeResourceDefinition/xcaches.acme.example, Cache/sessions]
objects:
- object: Cache/sessions
  annotations: {argocd.argoproj.io/sync-options: SkipDryRunOnMissingResource=true}
findings: []
