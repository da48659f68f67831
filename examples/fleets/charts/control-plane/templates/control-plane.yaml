{{- /*
The operator puts a finalizer on this. Helm deletes custom resources last, when the operator is gone.
*/ -}}
apiVersion: install.istio.io/v1alpha1
kind: IstioOperator
metadata:
  name: {{ .Release.Name }}-control-plane
spec:
  profile: minimal
