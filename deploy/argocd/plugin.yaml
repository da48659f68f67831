# A file for the sidecar, not an object for the cluster. With no `discover`, the plugin runs only for
# Applications that name it.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: postrender
spec:
  generate:
    command: [postrender, argocd, generate]
  parameters:
    static:
      - name: valueFiles
        title: Value files
        tooltip: Relative to the source path, or to the repository's root after a leading slash.
        collectionType: array
      - name: values
        title: Inline values
        tooltip: YAML that overrides the value files.
      - name: set
        title: Helm --set
        collectionType: map
      - name: setString
        title: Helm --set-string
        collectionType: map
      - name: releaseName
        title: Release name
        tooltip: The Application's name, unless set.
      - name: skipCrds
        title: Leave out the chart's crds folder
        itemType: boolean
      - name: policyFiles
        title: Policy files or folders
        collectionType: array
      - name: repoURL
        title: Helm or OCI repository of a remote chart
      - name: chart
        title: Name of the remote chart
      - name: version
        title: Version of the remote chart
