{{- /*
The controller makes a CRD from each of these, some time after it has started.
*/ -}}
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: requiredlabel
spec:
  crd:
    spec:
      names:
        kind: RequiredLabel
      validation:
        openAPIV3Schema:
          type: object
          properties:
            label: {type: string}
  targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package requiredlabel
        violation[{"msg": "a required label is missing"}] {
          not input.review.object.metadata.labels[input.parameters.label]
        }
---
apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: nolatesttag
spec:
  crd:
    spec:
      names:
        kind: NoLatestTag
  targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package nolatesttag
        violation[{"msg": "pin the image to a version"}] {
          endswith(input.review.object.spec.containers[_].image, ":latest")
        }
