#!/usr/bin/env bats
# The annotated module under the real kwctl. `make e2e` packages it first.

bats_require_minimum_version 1.5.0

setup() {
  command -v kwctl >/dev/null || skip "kwctl is not on PATH"
  cd "$BATS_TEST_DIRNAME/.." || return
  # These keep kwctl from contacting Sigstore and the developer's cluster.
  echo '{}' >"$BATS_TEST_TMPDIR/trust.json"
  export KUBECONFIG=/dev/null
  unset KUBERNETES_SERVICE_HOST
}

# judge EXAMPLE ARGUMENT...: kwctl exits 0 on a denial too.
judge() {
  run --separate-stderr kwctl run --sigstore-trust-config "$BATS_TEST_TMPDIR/trust.json" -r "examples/$1.json" "${@:2}"
  echo "$output$stderr"
}

# judge_with_objects EXAMPLE: three widgets are stored, and two have a color.
judge_with_objects() {
  sed "s|MODULE|file://$PWD/dist/policy.wasm|" e2e/kwctl/policy.yaml >"$BATS_TEST_TMPDIR/policy.yaml"
  judge "$1" --replay-host-capabilities-interactions e2e/kwctl/three-widgets.yaml "$BATS_TEST_TMPDIR/policy.yaml"
}

answer() {
  [ "$status" -eq 0 ]
  jq --exit-status "(.patch == null) and $1" <<<"$output"
}

denied() {
  answer ".allowed == false and .status.code == 400 and (.status.message | contains(\"[$1]\"))"
}

warned() {
  answer ".allowed and any(.warnings[]; contains(\"[$1]\"))"
}

@test "kwctl reads the metadata" {
  run -0 --separate-stderr kwctl inspect --output yaml dist/policy.wasm
  [[ $output == *"mutating: true"* ]]
  [[ $output == *"io.kubewarden.policy.title: crd-guard"* ]]
}

@test "kwctl denies removing a stored version" {
  judge remove-stored-version dist/policy.wasm
  denied stored-version-removed
}

@test "kwctl denies a default without pruning" {
  judge default-without-pruning dist/policy.wasm
  denied defaults-without-pruning
}

@test "kwctl denies a deletion" {
  judge delete-crd dist/policy.wasm
  denied crd-deleted
}

@test "kwctl allows a safe upgrade silently" {
  judge safe-upgrade dist/policy.wasm
  answer '.allowed and (.warnings | length == 0)'
}

@test "kwctl warns about a lower maximum, which the strict profile denies" {
  judge lower-maximum dist/policy.wasm
  warned validation-tightened
  judge lower-maximum --settings-json '{"profile": "strict"}' dist/policy.wasm
  denied validation-tightened
}

@test "kwctl refuses a misspelt rule" {
  judge safe-upgrade --settings-json '{"rules": {"field-prunned": "warn"}}' dist/policy.wasm
  [ "$status" -ne 0 ]
  [[ $output$stderr == *"field-pruned"* ]]
}

@test "kwctl names the stored objects that would lose a field" {
  judge_with_objects remove-field
  denied field-pruned
  answer '(.status.message | contains("2 of 3") and contains("shop/a"))'
}
