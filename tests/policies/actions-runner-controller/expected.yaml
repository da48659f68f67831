target: argocd
namespace: ns
needs:
- {object: HorizontalRunnerAutoscaler/testers, needs: [RunnerDeployment/testers]}
order:
- [Deployment/controller, AutoscalingRunnerSet/builders]
- [Deployment/legacy, RunnerDeployment/testers]
findings: []
