# OpenTelemetry Operator. A collector's finalizer removes the cluster-scoped RBAC made for it.
# Checked against open-telemetry/opentelemetry-operator v0.158.0.
apiVersion: postrender/v1
kind: Policy
kinds:
  - group: opentelemetry.io
    kind: "*"
    version: v1alpha1
    operator: {images: "*opentelemetry-operator[:@]*"}
    finalizer: false
  - group: opentelemetry.io
    kind: OpenTelemetryCollector
    version: v1beta1
    # Only where the operator may create RBAC.
    finalizer: true
    needs: [{kind: ServiceAccount, name: "{spec.serviceAccount}"}]
    creates: [{kind: Service, name: "{metadata.name}-collector"}]
  - group: opentelemetry.io
    kind: ClusterObservability
    scope: Namespaced
    finalizer: true
