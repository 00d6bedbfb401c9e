# Created under first.yaml.
apiVersion: example.com/v2
kind: Widget
metadata:
  finalizers:
  - example.com/hold
  name: one
  namespace: default
spec: {}
