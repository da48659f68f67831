apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: demo
  namespace: argocd
  finalizers:
    - resources-finalizer.argocd.argoproj.io
spec:
  project: default
  source:
    repoURL: https://git.example/postrender.git
    targetRevision: main
    path: examples/policy-engine
    plugin:
      name: postrender
      parameters:
        - name: set
          map:
            constraints.requiredLabel: team
  destination:
    server: https://kubernetes.default.svc
    namespace: demo
  syncPolicy:
    automated:
      prune: true
    syncOptions:
      - CreateNamespace=true
