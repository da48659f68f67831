# The rights alone would suggest a finalizer, and move the operator into an earlier wave.
target: argocd
needs:
  - {object: ServingRuntime/first, needs: [Deployment/operator]}
unchanged: true
findings: []
