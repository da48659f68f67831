# It is reported, and no Job deletes the machines.
target: helm
namespace: ns
findings: [operator-removed-first]
