apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: blog, finalizers: [resources-finalizer.argocd.argoproj.io/background]}
spec: {project: writers}
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: writers}
