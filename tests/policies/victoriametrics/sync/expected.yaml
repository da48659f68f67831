target: argocd
namespace: ns
order:
- [Deployment/operator, VMAlertmanager/alerts]
- [SealedSecret/routes, VMAlertmanager/alerts]
objects:
- {object: VMRule/disk, unchanged: true}
findings: [no-teardown]
