# KEDA: a ScaledObject is refused while its target is missing, and its finalizer restores the target.
apiVersion: postrender/v1
kind: Policy
kinds:
  - group: keda.sh
    kind: [ScaledObject, ScaledJob, TriggerAuthentication, ClusterTriggerAuthentication]
    version: v1alpha1
    operator: {images: ["*/keda:*", "*/keda@*"]}
    finalizer: true
  - group: keda.sh
    kind: [ScaledObject, ScaledJob]
    ready: Ready
    needs: [{group: keda.sh, kind: TriggerAuthentication, name: "{spec.triggers.*.authenticationRef.name}"}]
  - group: keda.sh
    kind: ScaledObject
    needs: [{kind: "{spec.scaleTargetRef.kind|=Deployment}", name: "{spec.scaleTargetRef.name}"}]
  - group: keda.sh
    kind: TriggerAuthentication
    needs: [{kind: Secret, name: "{spec.secretTargetRef.*.name}"}]
