target: argocd
namespace: ns
order:
- [Deployment/operator, ConstraintTemplate/labels, Labels/owner]
objects:
- object: Labels/owner
  annotations: {argocd.argoproj.io/sync-options: SkipDryRunOnMissingResource=true}
findings: []
