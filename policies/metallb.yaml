# MetalLB: the controller checks its objects by webhook, and makes the speakers' Secret.
# Checked against metallb/metallb v0.16.1.
# Read for: metallb
apiVersion: postrender/v1
kind: Policy
kinds:
  - group: metallb.io
    kind: "*"
    version: v1beta1
    operator: {images: ["*metallb/controller*", "*metallb-controller*"], until: exists}
    health: none
    finalizer: false
  - group: metallb.io
    kind: [L2Advertisement, BGPAdvertisement]
    needs: [{group: metallb.io, kind: IPAddressPool, name: "{spec.ipAddressPools.*}"}]
  - group: metallb.io
    kind: BGPPeer
    version: v1beta2
    needs: [{group: metallb.io, kind: BFDProfile, name: "{spec.bfdProfile}"}]
  - group: apps
    kind: Deployment
    when: {image: ["*metallb/controller*", "*metallb-controller*"]}
    creates: [{kind: Secret, name: "{--ml-secret-name|env:METALLB_ML_SECRET_NAME}"}]
