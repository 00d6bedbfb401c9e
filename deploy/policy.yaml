# crd-guard for Kubewarden. Give both policies the same settings. Manual: docs/deploy.md.
#
# `mutating: true` although nothing is ever changed: the API server refuses the worst updates
# before validating webhooks run, with a code that makes `kubectl apply --force` delete the CRD.
apiVersion: policies.kubewarden.io/v1
kind: ClusterAdmissionPolicy
metadata:
  name: crd-guard
spec:
  module: registry://registry.example.com/crd-guard/policy:v0.1.0
  mode: protect
  mutating: true
  # An outage, or a review above policy-server's 2 MiB limit, must not stop CRD writes.
  failurePolicy: Ignore
  backgroundAudit: true
  timeoutSeconds: 10
  timeoutEvalSeconds: 5
  rules:
    - apiGroups: [apiextensions.k8s.io]
      apiVersions: [v1]
      resources: [customresourcedefinitions]
      operations: [CREATE, UPDATE]
    # Apart, because the audit scanner fails on a subresource in a rule with CREATE.
    - apiGroups: [apiextensions.k8s.io]
      apiVersions: [v1]
      resources: [customresourcedefinitions/status]
      operations: [UPDATE]
  matchConditions:
    - name: not-kubewardens-own
      expression: "(oldObject == null ? object : oldObject).spec.group != 'policies.kubewarden.io'"
    - name: not-a-routine-status-write
      expression: >-
        !has(request.subResource) || request.subResource != 'status' ||
        object.status.storedVersions != oldObject.status.storedVersions
  settings: {}
---
apiVersion: policies.kubewarden.io/v1
kind: ClusterAdmissionPolicy
metadata:
  name: crd-guard-deletions
spec:
  module: registry://registry.example.com/crd-guard/policy:v0.1.0
  mode: protect
  mutating: true
  # A deletion destroys every object of the kind, and can wait for an outage to end.
  failurePolicy: Fail
  backgroundAudit: false
  timeoutSeconds: 10
  timeoutEvalSeconds: 5
  rules:
    - apiGroups: [apiextensions.k8s.io]
      apiVersions: [v1]
      resources: [customresourcedefinitions]
      operations: [DELETE]
  matchConditions:
    - name: not-kubewardens-own
      expression: "oldObject.spec.group != 'policies.kubewarden.io'"
  settings: {}
