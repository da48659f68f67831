apiVersion: operators.coreos.com/v1alpha1
kind: CatalogSource
metadata: {name: ours}
---
apiVersion: operators.coreos.com/v1
kind: OperatorGroup
metadata: {name: everywhere}
---
apiVersion: operators.coreos.com/v1alpha1
kind: Subscription
metadata: {name: queues}
spec: {name: queues, source: ours, sourceNamespace: ns}
---
apiVersion: acme.example/v1
kind: Broker
metadata: {name: main}
