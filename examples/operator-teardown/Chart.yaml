apiVersion: v2
name: operator-teardown
description: An operator and a custom resource whose finalizer only that operator clears
version: 0.1.0
