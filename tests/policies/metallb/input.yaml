---
apiVersion: apps/v1
kind: Deployment
metadata: {name: operator}
spec:
  template:
    metadata:
      labels: {app: operator}
    spec:
      containers:
      - name: main
        image: quay.io/metallb/controller:v0
        env:
        - {name: METALLB_ML_SECRET_NAME, value: memberlist}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: speaker}
spec:
  template:
    metadata:
      labels: {app: speaker}
    spec:
      containers:
      - {name: main, image: 'app:1'}
      volumes:
      - name: memberlist
        secret: {secretName: memberlist}
---
apiVersion: metallb.io/v1beta1
kind: IPAddressPool
metadata: {name: pool}
---
apiVersion: metallb.io/v1beta1
kind: L2Advertisement
metadata: {name: local}
spec:
  ipAddressPools: [pool]
---
apiVersion: v1
kind: Secret
metadata: {name: router}
---
apiVersion: metallb.io/v1beta2
kind: BGPPeer
metadata: {name: router}
spec: {passwordSecret: {name: router}}
