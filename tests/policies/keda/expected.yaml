target: argocd
namespace: ns
order:
- [Deployment/operator, ScaledObject/worker]
- [Deployment/operator, CloudEventSource/audit]
needs:
- {object: TriggerAuthentication/queue, needs: [ConfigMap/queue]}
- object: ScaledObject/worker
  needs: [Deployment/worker]
findings: [no-teardown]
