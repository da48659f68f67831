apiVersion: v2
name: awaited-migration
version: 0.1.0
