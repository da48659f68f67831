# No Job waits for the bindings that the controller makes for the Ingress.
target: helm
namespace: ns
unchanged: true
findings: []
