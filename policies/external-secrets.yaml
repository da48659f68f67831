# External Secrets Operator: an ExternalSecret reads from a store and writes a Secret.
apiVersion: postrender/v1
kind: Policy
kinds:
  - group: external-secrets.io
    kind: [SecretStore, ClusterSecretStore, ExternalSecret, ClusterExternalSecret, PushSecret]
    version: v1
    ready: Ready
    finalizer: false
  - group: external-secrets.io
    kind: ExternalSecret
    needs:
      - group: external-secrets.io
        kind: "{spec.secretStoreRef.kind|=SecretStore}"
        name: "{spec.secretStoreRef.name}"
        until: ready
    creates: [{kind: Secret, name: "{spec.target.name|metadata.name}"}]
  - group: external-secrets.io
    kind: PushSecret
    version: v1alpha1
    finalizer: true
    needs:
      - {kind: Secret, name: "{spec.selector.secret.name}"}
      - {group: external-secrets.io, kind: SecretStore, name: "{spec.secretStoreRefs.*.name}", until: ready}
  - group: apps
    kind: Deployment
    when: {image: "*external-secrets*", command: "certcontroller*"}
    suppliesCA:
      to:
        - labels: {external-secrets.io/component: webhook}
        - {kind: CustomResourceDefinition, name: "*.external-secrets.io"}
