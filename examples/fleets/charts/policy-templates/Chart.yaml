apiVersion: v2
name: policy-templates
description: ConstraintTemplates, from which the policy engine makes CRDs
version: 0.1.0
