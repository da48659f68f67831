apiVersion: v2
name: app
version: 1.0.0
appVersion: "2.4.1"
