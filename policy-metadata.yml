# Embedded in the module by `make package`, and valid for `kwctl annotate -m`.
# `make generate` copies ociUrl from here to the other files, and the version from Cargo.toml to here.
rules:
  - apiGroups: [apiextensions.k8s.io]
    apiVersions: [v1]
    resources: [customresourcedefinitions]
    operations: [CREATE, UPDATE]
  - apiGroups: [apiextensions.k8s.io]
    apiVersions: [v1]
    resources: [customresourcedefinitions/status]
    operations: [UPDATE]
  - apiGroups: [apiextensions.k8s.io]
    apiVersions: [v1]
    resources: [customresourcedefinitions]
    operations: [DELETE]
# The policy changes only its rollback note, but only the mutating phase sees the updates that the API server refuses.
mutating: true
backgroundAudit: true
executionMode: kubewarden-wapc
policyType: kubernetes
# Which custom resources may be listed is each cluster's choice: see `storedObjects`.
contextAwareResources: []
hostCapabilities:
  - kubernetes/can_i
  - kubernetes/get_resource
  - kubernetes/list_resources_all
# The first with timeoutEvalSeconds.
minimumKubewardenVersion: 1.29.0
annotations:
  io.artifacthub.displayName: CRD Guard
  io.artifacthub.keywords: crd, customresourcedefinition, upgrade, data loss, storage version, schema
  io.artifacthub.resources: CustomResourceDefinition
  io.kubewarden.policy.title: crd-guard
  io.kubewarden.policy.version: 0.1.0
  io.kubewarden.policy.ociUrl: registry.example.com/crd-guard/policy
  io.kubewarden.policy.description: Stops CustomResourceDefinition changes that would lose stored data or strand an upgrade
  io.kubewarden.policy.license: Apache-2.0
  io.kubewarden.policy.category: Resource validation
  io.kubewarden.policy.severity: high
  io.kubewarden.policy.usage: |
    # crd-guard

    Judges each change to a CustomResourceDefinition by what it does to stored objects. It denies what loses data or
    breaks them, such as dropping a stored version or a field, changing a type, or deleting the CRD. It warns about
    what can reject future writes, and is silent on the rest. Every denial prints a safe way forward.

    Deploy it with `mutating: true`, and not in a policy group. The API server refuses some updates before validating
    webhooks run, and `kubectl apply --force` answers that refusal by deleting the CRD. The policy never changes a spec.
    With `rollbackWindow` it writes one annotation, `crd-guard/previous`.

    ## Settings

    All are optional. CRD names are globs.

    ```yaml
    profile: default              # strict also denies what default only warns about
    rules: {default-changed: ignore}
    exclude: {crds: ["*.dev.example.com"], users: [], groups: []}
    waivers:
      - {crd: widgets.example.com, rule: field-pruned, path: .spec.old, reason: unused since 2.3}
    annotationWaivers: true       # a denial prints an annotation that lets that one change through
    rollbackWindow: 1h            # for this long, a CRD may go back to the spec that it just had
    storedObjects:                # judge by the objects that are really stored
      crds: [widgets.example.com]
    ```

    `storedObjects` also needs a `contextAwareResources` entry for each kind and version, and RBAC for policy-server to
    list and watch them. A warning names whichever is missing. Use it with `failurePolicy: Fail`, or a slow list lets an
    update through unchecked.
