apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: keda}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: scaler}
spec: {chartRef: {kind: OCIRepository, name: keda}}
---
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {name: login}
