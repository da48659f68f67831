# It is reported, and no Job deletes the claim.
target: helm
namespace: ns
findings: [operator-removed-first]
