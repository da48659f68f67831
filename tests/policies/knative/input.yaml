apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  template:
    spec:
      containers: [{name: main, image: "gcr.io/knative-releases/knative.dev/operator/cmd/operator:v1"}]
---
apiVersion: operator.knative.dev/v1beta1
kind: KnativeServing
metadata: {name: serving}
---
apiVersion: operator.knative.dev/v1beta1
kind: KnativeEventing
metadata: {name: eventing}
---
apiVersion: serving.knative.dev/v1
kind: Service
metadata: {name: hello}
---
apiVersion: eventing.knative.dev/v1
kind: Broker
metadata: {name: default}
---
apiVersion: eventing.knative.dev/v1
kind: Trigger
metadata: {name: greet}
spec: {broker: default}
