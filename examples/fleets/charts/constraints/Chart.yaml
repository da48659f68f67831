apiVersion: v2
name: constraints
description: Constraints of the kinds that the templates define
version: 0.1.0
