apiVersion: apps/v1
kind: Deployment
metadata: {name: controller}
spec:
  template:
    spec:
      containers: [{name: main, image: "sig-storage/snapshot-controller:v8"}]
---
apiVersion: snapshot.storage.k8s.io/v1
kind: VolumeSnapshotClass
metadata: {name: disks}
---
apiVersion: snapshot.storage.k8s.io/v1
kind: VolumeSnapshot
metadata: {name: seed}
spec: {volumeSnapshotClassName: disks, source: {persistentVolumeClaimName: data}}
