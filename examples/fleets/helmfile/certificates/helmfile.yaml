# cert-manager, and a webhook that needs its Certificates. Nothing says in which order.
releases:
  - name: cert-manager
    namespace: cert-manager
    chart: ../../../certificate-chain
    values:
      - chain: {enabled: false}

  - name: solver
    namespace: solver
    chart: ../../charts/solver
