apiVersion: apps/v1
kind: Deployment
metadata: {name: core}
spec:
  template:
    spec:
      containers: [{name: main, image: "crossplane/crossplane:v2", args: [core, start]}]
---
apiVersion: pkg.crossplane.io/v1
kind: Provider
metadata: {name: storage}
spec: {package: "packages.example/provider-aws-s3:v2"}
---
apiVersion: s3.aws.upbound.io/v1beta1
kind: Bucket
metadata: {name: photos}
---
apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata: {name: xcaches.acme.example}
spec:
  group: acme.example
  names: {kind: XCache, plural: xcaches}
  claimNames: {kind: Cache, plural: caches}
---
apiVersion: acme.example/v1
kind: Cache
metadata: {name: sessions}
