apiVersion: v2
name: webhook-probe
description: A fail-closed webhook and a post-install Job that probes it
version: 0.1.0
