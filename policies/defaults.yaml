apiVersion: postrender/v1
kind: Policy
