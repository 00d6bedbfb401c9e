# Created under old.yaml.
apiVersion: example.com/v1alpha1
kind: Widget
metadata:
  finalizers:
  - example.com/hold
  name: one
  namespace: default
spec:
  selector:
    metadata: {}
