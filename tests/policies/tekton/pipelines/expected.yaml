target: argocd
namespace: ns
order:
- [Deployment/operator, TektonConfig/config, Pipeline/build]
needs:
- {object: PipelineRun/first, needs: [Pipeline/build]}
findings: [added-image]
