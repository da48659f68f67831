# Gatekeeper, its templates and its constraints. Nothing says in which order.
releases:
  - name: gatekeeper
    namespace: gatekeeper-system
    chart: ../../../policy-engine
    values:
      - templates: {enabled: false}
        constraints: {enabled: false}

  - name: policy-templates
    namespace: gatekeeper-system
    chart: ../../charts/policy-templates

  - name: constraints
    namespace: gatekeeper-system
    chart: ../../charts/constraints
