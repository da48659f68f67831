# Istio's control plane and its operator. Nothing says in which order, to install or to remove.
releases:
  - name: istio
    namespace: istio-system
    chart: ../../charts/control-plane

  - name: istio-operator
    namespace: istio-system
    chart: ../../../operator-teardown
    values:
      - controlPlane: {enabled: false}
