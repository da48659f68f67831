apiVersion: k8s.cni.cncf.io/v1
kind: NetworkAttachmentDefinition
metadata: {name: storage}
---
apiVersion: batch/v1
kind: Job
metadata: {name: probe, annotations: {helm.sh/hook: pre-install}}
spec:
  template:
    metadata: {annotations: {k8s.v1.cni.cncf.io/networks: storage}}
    spec:
      containers: [{name: main, image: "tool:1"}]
