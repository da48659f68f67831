# No Job waits for the TektonConfig that the operator makes by itself.
target: helm
namespace: ns
unchanged: true
findings: []
