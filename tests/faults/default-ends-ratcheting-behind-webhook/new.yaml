apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
spec:
  conversion:
    strategy: Webhook
    webhook:
      clientConfig:
        caBundle: Y2VydGlmaWNhdGU=
        url: https://convert.example.com/
      conversionReviewVersions:
      - v1
  group: example.com
  names:
    kind: Widget
    plural: widgets
    singular: widget
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            properties:
              replicas:
                items:
                  x-kubernetes-int-or-string: true
                type: array
            type: object
        type: object
    served: true
    storage: true
  - name: v2
    schema:
      openAPIV3Schema:
        properties:
          spec:
            properties:
              a:
                default: 8080
                x-kubernetes-int-or-string: true
              replicas:
                items:
                  x-kubernetes-int-or-string: true
                type: array
            type: object
            x-kubernetes-validations:
            - rule: (!has(self.replicas) || self.replicas.exists_one(x, type(x) == int))
        type: object
    served: true
    storage: false
