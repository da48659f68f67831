target: argocd
namespace: ns
order:
- [Deployment/injector, Deployment/shop]
- [MutatingWebhookConfiguration/injector, Deployment/shop]
findings: []
