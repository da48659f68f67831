# After the sync, the Job would wait for nodes that are not ready without it.
target: argocd
namespace: ns
needs:
- {object: StatefulSet/db, needs: [Job/first-start]}
objects:
- object: Job/first-start
  wave: 0
  annotations: {argocd.argoproj.io/hook: Sync}
findings: []
