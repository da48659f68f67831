apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: constraints
  namespace: argocd
  finalizers:
    - resources-finalizer.argocd.argoproj.io
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform.git
    targetRevision: main
    path: fleets/charts/constraints
  destination:
    server: https://kubernetes.default.svc
    namespace: gatekeeper-system
  syncPolicy:
    automated: {}
    syncOptions:
      - CreateNamespace=true
