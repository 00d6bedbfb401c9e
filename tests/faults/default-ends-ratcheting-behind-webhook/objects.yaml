# Created under old.yaml.
apiVersion: example.com/v1
kind: Widget
metadata:
  finalizers:
  - example.com/hold
  name: one
  namespace: default
spec:
  replicas:
  - 1
  - 1
