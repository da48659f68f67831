{{- /*
Fills in the caBundle of whatever has a cert-manager.io/inject-ca-from annotation.
*/ -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}-cainjector
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-cainjector
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    verbs: [get, list, watch, update]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [get, list, watch, update]
  - apiGroups: [cert-manager.io]
    resources: [certificates]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Release.Name }}-cainjector
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ .Release.Name }}-cainjector
subjects:
  - kind: ServiceAccount
    name: {{ .Release.Name }}-cainjector
    namespace: {{ .Release.Namespace }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-cainjector
spec:
  selector:
    matchLabels:
      app: {{ .Release.Name }}-cainjector
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}-cainjector
    spec:
      serviceAccountName: {{ .Release.Name }}-cainjector
      containers:
        - name: cainjector
          image: registry.example/jetstack/cert-manager-cainjector:v1.17.2
          securityContext: {{- include "restricted" . | nindent 12 }}
