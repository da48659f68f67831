{{- /*
No weight puts these ahead of the Job, and they lack its pre-upgrade event.
*/ -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}-certgen
  annotations:
    helm.sh/hook: pre-install
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .Release.Name }}-certgen
  annotations:
    helm.sh/hook: pre-install
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ .Release.Name }}-certgen
  annotations:
    helm.sh/hook: pre-install
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: {{ .Release.Name }}-certgen
subjects:
  - kind: ServiceAccount
    name: {{ .Release.Name }}-certgen
    namespace: {{ .Release.Namespace }}
