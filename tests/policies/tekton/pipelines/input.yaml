apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  template:
    spec:
      containers: [{name: main, image: "ghcr.io/tektoncd/operator/operator-0a:v0"}]
---
apiVersion: operator.tekton.dev/v1alpha1
kind: TektonConfig
metadata: {name: config}
---
apiVersion: tekton.dev/v1
kind: Pipeline
metadata: {name: build}
---
apiVersion: tekton.dev/v1
kind: PipelineRun
metadata: {name: first}
spec: {pipelineRef: {name: build}}
