apiVersion: v2
name: policy-engine
description: A policy controller, ConstraintTemplates, and constraints whose CRDs appear at run time
version: 0.1.0
