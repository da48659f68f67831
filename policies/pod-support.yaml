# Kinds that support pods: without them a pod does not start or connect, and they wait for nothing themselves.
# Checked against cilium/cilium 00b34c0 and 1410426, projectcalico/api d4009e4, openshift/api 2a3d739,
# k8snetworkplumbingwg/network-attachment-definition-client 46fcc41, and the CRDs in the charts of Istio and
# of the Secrets Store CSI driver 1.6.0. argoproj/argo-cd v3.4.3 has no health check for these kinds.
# Read for: secrets-store.csi, k8s.cni.cncf.io, cilium.io, projectcalico.org, istio.io, openshift.io
apiVersion: postrender/v1
kind: Policy
kinds:
  - {group: secrets-store.csi.x-k8s.io, kind: SecretProviderClass, health: none, supportsPods: true}
  - {group: k8s.cni.cncf.io, kind: NetworkAttachmentDefinition, plural: network-attachment-definitions,
     health: none, supportsPods: true}
  - {group: cilium.io, kind: CiliumNetworkPolicy, health: none, supportsPods: true}
  - {group: cilium.io, kind: CiliumClusterwideNetworkPolicy, scope: Cluster,
     health: none, supportsPods: true}
  - {group: projectcalico.org, kind: NetworkPolicy, health: none, supportsPods: true}
  - {group: networking.istio.io, kind: [ServiceEntry, Sidecar, DestinationRule],
     health: none, supportsPods: true}
  - {group: security.istio.io, kind: [PeerAuthentication, AuthorizationPolicy],
     health: none, supportsPods: true}
  - group: security.openshift.io
    kind: SecurityContextConstraints
    plural: securitycontextconstraints
    scope: Cluster
    health: none
    supportsPods: true
