- id: crd-guard
  name: crd-guard
  description: Checks changed CustomResourceDefinitions against HEAD. Needs crd-guard on the PATH.
  entry: crd-guard check --git HEAD
  language: system
  # Whole folders are compared, so that a deleted or moved file counts. Name yours in `args`.
  pass_filenames: false
  always_run: true
