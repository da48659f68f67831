apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: solver
  namespace: argocd
  finalizers:
    - resources-finalizer.argocd.argoproj.io
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform.git
    targetRevision: main
    path: fleets/charts/solver
  destination:
    server: https://kubernetes.default.svc
    namespace: solver
  syncPolicy:
    automated: {}
    syncOptions:
      - CreateNamespace=true
