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
  - name: v1beta1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            properties:
              range:
                properties:
                  min:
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
        type: object
    served: true
    storage: true
