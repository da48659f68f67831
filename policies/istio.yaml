# Istio's in-cluster operator, which removes the control plane before it lets an IstioOperator go.
# Checked against istio/istio 1.22.8; the operator is gone from 1.24.
# Read for: istio
apiVersion: postrender/v1
kind: Policy
kinds:
  - group: install.istio.io
    kind: IstioOperator
    version: v1alpha1
    operator: {images: ["*istio*/operator[:@]*", "*istio-operator[:@]*"]}
    health: patient
    finalizer: true
