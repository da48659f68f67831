apiVersion: postrender/v1
kind: Policy
settings: {deferral: true}
