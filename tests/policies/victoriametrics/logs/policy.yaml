apiVersion: postrender/v1
kind: Policy
settings: {teardown: true}
