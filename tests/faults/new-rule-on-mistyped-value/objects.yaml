# Created under first.yaml.
apiVersion: example.com/v1beta1
kind: Widget
metadata:
  finalizers:
  - example.com/hold
  name: one
  namespace: default
spec:
  b:
    d:
    - name: A-1
      selector: {}
