apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
spec:
  group: example.com
  names:
    kind: Widget
    plural: widgets
    singular: widget
  scope: Cluster
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        properties: {}
        type: object
        x-kubernetes-validations:
        - rule: self == oldSelf
    served: true
    storage: true
