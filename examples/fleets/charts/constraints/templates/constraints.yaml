{{- /*
The API server knows these kinds only once the controller has made their CRDs.
*/ -}}
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: RequiredLabel
metadata:
  name: namespaces-have-an-owner
spec:
  enforcementAction: warn
  match:
    kinds:
      - apiGroups: [""]
        kinds: [Namespace]
  parameters:
    label: owner
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: NoLatestTag
metadata:
  name: images-are-pinned
spec:
  enforcementAction: warn
  match:
    kinds:
      - apiGroups: [""]
        kinds: [Pod]
