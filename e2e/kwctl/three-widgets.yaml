# Host calls for `kwctl run --replay-host-capabilities-interactions`, in the order in which the policy makes them.
- type: Exchange
  request: |
    !KubernetesGetResource
    api_version: example.com/v1
    kind: Widget
    name: crd-guard-probe
    namespace: default
    disable_cache: true
  response:
    type: Error
    message: Cannot find example.com/v1/Widget named 'crd-guard-probe' inside of namespace 'Some("default")'
- type: Exchange
  request: |
    !KubernetesCanI
    request:
      user: system:serviceaccount:kubewarden:policy-server
      groups: [system:authenticated, system:serviceaccounts, system:serviceaccounts:kubewarden]
      resource_attributes: {verb: list, group: example.com, resource: widgets}
    disable_cache: false
  response:
    type: Success
    payload: '{"allowed": true}'
- type: Exchange
  request: |
    !KubernetesCanI
    request:
      user: system:serviceaccount:kubewarden:policy-server
      groups: [system:authenticated, system:serviceaccounts, system:serviceaccounts:kubewarden]
      resource_attributes: {verb: watch, group: example.com, resource: widgets}
    disable_cache: false
  response:
    type: Success
    payload: '{"allowed": true}'
- type: Exchange
  request: |
    !KubernetesListResourceAll
    api_version: example.com/v1
    kind: Widget
  response:
    type: Success
    payload: |
      {"apiVersion": "example.com/v1", "kind": "WidgetList", "metadata": {}, "items": [
        {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"namespace": "shop", "name": "a"}, "spec": {"color": "red"}},
        {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"namespace": "shop", "name": "b"}, "spec": {"color": "blue"}},
        {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"namespace": "lab", "name": "c"}, "spec": {"size": 3}}
      ]}
