apiVersion: apps/v1
kind: Deployment
metadata: {name: recommender}
spec:
  template:
    spec:
      containers: [{name: main, image: "autoscaling/vpa-recommender:1"}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  template:
    spec:
      containers: [{name: main, image: "shop:1"}]
---
apiVersion: autoscaling.k8s.io/v1
kind: VerticalPodAutoscaler
metadata: {name: shop}
spec: {targetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}}
---
# Behind a PostSync hook, Argo CD waits for every object.
apiVersion: batch/v1
kind: Job
metadata: {name: smoke, annotations: {helm.sh/hook: post-install}}
spec:
  template:
    spec:
      containers: [{name: main, image: "tool:1"}]
