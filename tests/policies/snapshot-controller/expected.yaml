target: helm
needs:
  - {object: VolumeSnapshot/seed, needs: [Deployment/controller, VolumeSnapshotClass/disks]}
# The finalizer is reported, and no Job deletes the snapshot.
unchanged: true
findings: [operator-removed-first]
