target: helm
needs:
  - {object: BackupStorageLocation/default, needs: [Deployment/velero, Secret/cloud]}
  - {object: Backup/first, needs: [BackupStorageLocation/default]}
# No teardown Job waits for the cluster's Restores.
unchanged: true
findings: []
