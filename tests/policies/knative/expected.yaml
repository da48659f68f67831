# The operator is not made to outlast its resources, whose finalizers no policy calls harmless.
target: argocd
namespace: ns
order:
- [KnativeServing/serving, Service/hello]
- [Deployment/operator, Service/hello]
- [KnativeEventing/eventing, Broker/default]
needs:
- {object: Trigger/greet, needs: [Broker/default, KnativeEventing/eventing]}
objects:
- object: Service/hello
  annotations: {argocd.argoproj.io/sync-options: SkipDryRunOnMissingResource=true}
findings: [operator-removed-first]
