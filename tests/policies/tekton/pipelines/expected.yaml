# The operator is not made to outlast the TektonConfig, whose finalizer deletes every pipeline.
target: argocd
namespace: ns
order:
- [TektonConfig/config, Pipeline/build]
- [Deployment/operator, Pipeline/build]
needs:
- {object: PipelineRun/first, needs: [Pipeline/build]}
findings: [added-image, operator-removed-first]
