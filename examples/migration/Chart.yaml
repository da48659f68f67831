apiVersion: v2
name: migration
description: A migration Job that needs a slow database, and a Deployment that needs a Job
version: 0.1.0
