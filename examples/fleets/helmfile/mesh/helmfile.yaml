# Istio's operator and its control plane. Nothing says in which order, to install or to remove.
releases:
  - name: istio-operator
    namespace: istio-system
    chart: ../../../operator-teardown
    values:
      - controlPlane: {enabled: false}

  - name: istio
    namespace: istio-system
    chart: ../../charts/control-plane
