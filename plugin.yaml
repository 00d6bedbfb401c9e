# The Helm plugin. It runs the crd-guard on your PATH.
name: crd-guard
version: 0.1.0
usage: upgrade a release only if its CRDs and their objects come through whole
description: Checks what `helm upgrade` would do to CustomResourceDefinitions, and runs it only if that is allowed
platformCommand:
  - command: crd-guard
    args: [helm]
