target: argocd
namespace: ns
order:
- [Deployment/operator, OpenTelemetryCollector/agent]
findings: [no-teardown]
