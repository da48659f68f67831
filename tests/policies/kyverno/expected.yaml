target: argocd
needs:
  - {object: ClusterPolicy/labels, needs: [Deployment/admission]}
  - {object: ValidatingPolicy/limits, needs: [Deployment/admission]}
  - {object: ClusterCleanupPolicy/stale, needs: [Deployment/cleanup]}
unchanged: true
findings: []
