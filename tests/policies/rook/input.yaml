apiVersion: objectbucket.io/v1alpha1
kind: ObjectBucketClaim
metadata: {name: uploads}
spec: {storageClassName: buckets}
---
apiVersion: batch/v1
kind: Job
metadata: {name: seed, annotations: {helm.sh/hook: pre-install}}
spec:
  template:
    spec:
      containers: [{name: main, image: "tool:1", envFrom: [{secretRef: {name: uploads}}, {configMapRef: {name: uploads}}]}]
---
apiVersion: ceph.rook.io/v1
kind: CephObjectStoreUser
metadata: {name: shop}
spec: {store: main, clusterNamespace: storage}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  template:
    spec:
      containers: [{name: main, image: "shop:1", envFrom: [{secretRef: {name: rook-ceph-object-user-main-shop}}]}]
