# OpenTelemetry Operator. A collector's finalizer removes the cluster-scoped RBAC made for it.
# Checked against open-telemetry/opentelemetry-operator v0.158.0.
# Read for: opentelemetry
apiVersion: postrender/v1
kind: Policy
kinds:
  - group: opentelemetry.io
    kind: "*"
    version: v1alpha1
    operator: {images: "*opentelemetry-operator[:@]*"}
    health: none
    finalizer: false
  - group: opentelemetry.io
    kind: OpenTelemetryCollector
    version: v1beta1
    # Degraded whenever no replica is ready, which includes every first start.
    health: unsteady
    # Only where the operator may create RBAC.
    finalizer: true
    needs: [{kind: ServiceAccount, name: "{spec.serviceAccount}"}]
    creates: [{kind: Service, name: "{metadata.name}-collector"}]
  - group: opentelemetry.io
    kind: ClusterObservability
    scope: Namespaced
    finalizer: true
