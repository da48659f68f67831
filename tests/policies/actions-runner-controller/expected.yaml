# The operator moves for the runners' sake, and the scale set, whose finalizer deletes it at GitHub, is spared.
target: argocd
namespace: ns
needs:
- {object: HorizontalRunnerAutoscaler/testers, needs: [RunnerDeployment/testers]}
order:
- [Deployment/controller, AutoscalingRunnerSet/builders]
- [Deployment/legacy, RunnerDeployment/testers]
findings: [no-teardown, left-behind]
