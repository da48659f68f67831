target: argocd
namespace: ns
order:
- [OCIRepository/keda, HelmRelease/scaler, TriggerAuthentication/login]
findings: []
