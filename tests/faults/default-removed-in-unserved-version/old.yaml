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
        properties:
          spec:
            properties:
              range:
                properties:
                  min:
                    default: 1
                    type: integer
                type: object
              replicas:
                items:
                  properties:
                    d:
                      type: string
                  type: object
                type: array
            type: object
            x-kubernetes-validations:
            - rule: self.range.min > 0
        type: object
    served: true
    storage: true
  - name: v1beta1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            properties:
              range:
                properties:
                  min:
                    default: 1
                    type: integer
                type: object
              replicas:
                items:
                  properties:
                    d:
                      x-kubernetes-int-or-string: true
                  type: object
                type: array
            type: object
            x-kubernetes-validations:
            - rule: self.range.min > 0
        type: object
    served: false
    storage: false
