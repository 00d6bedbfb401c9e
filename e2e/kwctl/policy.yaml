# kwctl grants access to custom resources only through a policy like this one.
apiVersion: policies.kubewarden.io/v1
kind: ClusterAdmissionPolicy
metadata:
  name: crd-guard
spec:
  module: MODULE
  mutating: true
  rules: []
  contextAwareResources:
    - {apiVersion: example.com/v1, kind: Widget}
  settings:
    storedObjects:
      crds: [widgets.example.com]
