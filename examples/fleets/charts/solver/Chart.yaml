apiVersion: v2
name: solver
description: A webhook server, and the Issuers and Certificates that it needs
version: 0.1.0
