apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  template:
    spec:
      hostNetwork: true
      containers: [{name: main, image: "tigera/operator:v1.43.0", args: [-manage-crds=true]}]
---
apiVersion: operator.tigera.io/v1
kind: Installation
metadata: {name: default}
---
apiVersion: operator.tigera.io/v1
kind: APIServer
metadata: {name: default}
---
apiVersion: projectcalico.org/v3
kind: GlobalNetworkPolicy
metadata: {name: deny}
