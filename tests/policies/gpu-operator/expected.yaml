target: helm
namespace: ns
needs:
- {object: Deployment/model, needs: [ClusterPolicy/gpus]}
- {object: ClusterPolicy/gpus, needs: [Deployment/operator]}
findings: []
