# Created under old.yaml.
apiVersion: example.com/v1
kind: Widget
metadata:
  finalizers:
  - example.com/hold
  name: one
  namespace: default
status:
  c:
  - 7
  - 7
