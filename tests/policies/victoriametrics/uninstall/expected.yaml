target: helm
namespace: ns
findings: []
