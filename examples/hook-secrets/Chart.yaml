apiVersion: v2
name: hook-secrets
description: Pre-install and post-delete Jobs that use an ordinary ServiceAccount and Secret
version: 0.1.0
