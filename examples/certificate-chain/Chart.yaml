apiVersion: v2
name: certificate-chain
description: A certificate operator, its fail-closed webhook, and a chain of Issuers and Certificates
version: 0.1.0
