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
        tooltip: Paths or patterns, from the source path, or from the repository's root after a leading slash.
        collectionType: array
      - name: ignoreMissingValueFiles
        title: Skip value files that do not exist
        itemType: boolean
      - name: values
        title: Inline values
        tooltip: YAML that overrides the value files.
      - name: valuesAt
        title: Text to put into the inline values
        tooltip: Each key is a place such as /ingress/hosts/0.
        collectionType: map
      - name: set
        title: Helm --set
        collectionType: map
      - name: setString
        title: Helm --set-string
        collectionType: map
      - name: expandVariables
        title: Expand $ARGOCD_APP_* in set and setString
        itemType: boolean
      - name: fileParameters
        title: Helm --set-file
        collectionType: map
      - name: releaseName
        title: Release name
        tooltip: The Application's name, unless set.
      - name: namespace
        title: Namespace that the chart sees
        tooltip: The destination's, unless set.
      - name: kubeVersion
        title: Kubernetes version that the chart sees
        tooltip: The cluster's, unless set.
      - name: apiVersions
        title: API versions that the chart sees
        tooltip: The cluster's, unless set.
        collectionType: array
      - name: skipCrds
        title: Leave out the chart's crds folder
        itemType: boolean
      - name: skipTests
        title: Leave out the chart's tests
        itemType: boolean
      - name: skipSchemaValidation
        title: Do not check the values against the chart's schema
        itemType: boolean
      - name: policyFiles
        title: Policy files or folders
        collectionType: array
      - name: policy
        title: Inline policy
      - name: enable
        title: Repairs that are off by default
        tooltip: Under Argo CD, that is teardown.
        collectionType: array
      - name: repoURL
        title: Helm or OCI repository of a remote chart
      - name: chart
        title: Name of the remote chart
      - name: version
        title: Version of the remote chart
