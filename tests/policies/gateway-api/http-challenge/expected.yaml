# The challenge comes in through the Gateway, so the Certificate cannot be awaited ahead of it.
target: argocd
unchanged: true
findings: [fix-declined, wave-race]
