apiVersion: v2
name: control-plane
description: An IstioOperator, whose finalizer only the operator clears
version: 0.1.0
