target: argocd
namespace: ns
order:
- [Deployment/operator, KnativeServing/serving, Service/hello]
- [Deployment/operator, KnativeEventing/eventing, Broker/default]
needs:
- {object: Trigger/greet, needs: [Broker/default, KnativeEventing/eventing]}
objects:
- object: Service/hello
  annotations: {argocd.argoproj.io/sync-options: SkipDryRunOnMissingResource=true}
findings: [added-image]
