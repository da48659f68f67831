# Custom resources without which a pod does not start or connect, and that wait for nothing themselves.
apiVersion: postrender/v1
kind: Policy
kinds:
  - {group: secrets-store.csi.x-k8s.io, kind: SecretProviderClass, supportsPods: true}
  - {group: k8s.cni.cncf.io, kind: NetworkAttachmentDefinition, plural: network-attachment-definitions,
     supportsPods: true}
  - {group: cilium.io, kind: CiliumNetworkPolicy, supportsPods: true}
  - {group: cilium.io, kind: CiliumClusterwideNetworkPolicy, scope: Cluster, supportsPods: true}
  - {group: projectcalico.org, kind: NetworkPolicy, supportsPods: true}
  - {group: networking.istio.io, kind: [ServiceEntry, Sidecar, DestinationRule], supportsPods: true}
  - {group: security.istio.io, kind: [PeerAuthentication, AuthorizationPolicy], supportsPods: true}
  - group: security.openshift.io
    kind: SecurityContextConstraints
    plural: securitycontextconstraints
    scope: Cluster
    supportsPods: true
