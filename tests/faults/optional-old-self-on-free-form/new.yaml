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
  scope: Namespaced
  versions:
  - name: v1alpha1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            properties:
              selector:
                properties:
                  kind:
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
                x-kubernetes-validations:
                - optionalOldSelf: true
                  rule: oldSelf.orValue(self) == self && (!has(self.kind) || self.kind != 'a')
            type: object
        type: object
    served: true
    storage: true
