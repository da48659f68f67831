---
apiVersion: apps/v1
kind: Deployment
metadata: {name: controller}
spec:
  template:
    spec:
      containers:
      - name: main
        image: actions/gha-runner-scale-set-controller:0.14
---
apiVersion: actions.github.com/v1alpha1
kind: AutoscalingRunnerSet
metadata: {name: builders}
spec: {maxRunners: 4}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: legacy}
spec:
  template:
    spec:
      containers:
      - name: main
        image: summerwind/actions-runner-controller:0.27
---
apiVersion: actions.summerwind.dev/v1alpha1
kind: RunnerDeployment
metadata: {name: testers}
spec: {replicas: 1}
---
apiVersion: actions.summerwind.dev/v1alpha1
kind: HorizontalRunnerAutoscaler
metadata: {name: testers}
spec: {scaleTargetRef: {name: testers}}
