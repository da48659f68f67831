apiVersion: v2
name: hook-rbac
description: A certificate Job and its RBAC, all hooks, with no weights
version: 0.1.0
