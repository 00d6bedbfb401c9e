# Pushing the tag vVERSION publishes that version. The repository variable IMAGE_REPOSITORY names the image.
name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  # Part of what makes the module reproducible.
  RUSTUP_TOOLCHAIN: 1.96.0

jobs:
  ci:
    uses: ./.github/workflows/ci.yml

  cli:
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, target: x86_64-unknown-linux-musl}
          - {runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl}
          - {runner: macos-latest, target: aarch64-apple-darwin}
          - {runner: macos-latest, target: x86_64-apple-darwin}
          - {runner: windows-latest, target: x86_64-pc-windows-msvc, suffix: .exe}
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    env:
      TRIPLE: ${{ matrix.target }}
      SUFFIX: ${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes musl-tools
          echo "CC_${TRIPLE//-/_}=musl-gcc" >> "$GITHUB_ENV"
      - run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TRIPLE"
          cargo build --locked --release -p crd-guard --target "$TRIPLE"
          cp "target/$TRIPLE/release/"{crd-guard,kubectl-crd_guard}"$SUFFIX" .
          scripts/third-party crates/cli "$TRIPLE" THIRD-PARTY.txt
          tar -czf "crd-guard-$TRIPLE.tar.gz" {crd-guard,kubectl-crd_guard}"$SUFFIX" LICENSE THIRD-PARTY.txt
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: cli-${{ matrix.target }}
          path: crd-guard-*.tar.gz
          if-no-files-found: error

  publish:
    needs: [ci, cli]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
      id-token: write # cosign signs with the workflow's identity
    env:
      REPOSITORY: ${{ vars.IMAGE_REPOSITORY }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
      - uses: sigstore/cosign-installer@6f9f17788090df1f26f669e9d70d6ae9567deba6 # v4.1.2
      - uses: kubewarden/github-actions/syft-installer@143b9e4b11ddc47370482267383586e6f1bc7efe # v7.0.1
      - uses: oras-project/setup-oras@22ce207df3b08e061f537244349aac6ae1d214f6 # v1
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: cli-*
          path: release
          merge-multiple: true

      - name: Build
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          make generate REPOSITORY="${REPOSITORY:?set the repository variable IMAGE_REPOSITORY to HOST/NAME}" \
            CREATED_AT="$(date -u +%FT%TZ)"
          if ! grep -qxF "  module: registry://$REPOSITORY:$GITHUB_REF_NAME" deploy/policy.yaml; then
            echo "The tag $GITHUB_REF_NAME is not the version in Cargo.toml." >&2
            exit 1
          fi
          make package
          cp dist/policy.wasm deploy/*.yaml settings.schema.json artifacthub-pkg.yml release/
          scripts/third-party . wasm32-unknown-unknown release/THIRD-PARTY.txt
          syft scan file:Cargo.lock --source-name crd-guard --source-version "$GITHUB_REF_NAME" \
            --output spdx-json=release/sbom.spdx.json

      - name: Push and sign the module
        env:
          # The defaults suit ghcr.io.
          REGISTRY_USER: ${{ secrets.REGISTRY_USER || github.actor }}
          REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD || (startsWith(vars.IMAGE_REPOSITORY, 'ghcr.io/') && github.token) || '' }}
        run: |
          echo "${REGISTRY_PASSWORD:?set the secret REGISTRY_PASSWORD}" |
            oras login "${REPOSITORY%%/*}" --username "$REGISTRY_USER" --password-stdin
          make push IMAGE="$REPOSITORY:$GITHUB_REF_NAME"
          image="$REPOSITORY@$(jq -r '.manifests[0].digest' dist/oci/index.json)"
          # Older Kubewarden verifies only the first format.
          cosign sign --yes --new-bundle-format=false --use-signing-config=false "$image"
          cosign sign --yes "$image"

      - name: Publish the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          (cd release && sha256sum -- *) > SHA256SUMS
          cosign sign-blob --yes --bundle SHA256SUMS.sigstore.json SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes release/* SHA256SUMS*

      - name: List the version on the branch that Artifact Hub reads
        run: |
          if git fetch origin artifacthub:artifacthub; then
            git worktree add ../artifacthub artifacthub
          else
            git worktree add --orphan -b artifacthub ../artifacthub
          fi
          install -D -m 644 artifacthub-pkg.yml "../artifacthub/crd-guard/${GITHUB_REF_NAME#v}/artifacthub-pkg.yml"
          cd ../artifacthub
          git add --all
          git -c user.name='github-actions[bot]' -c user.email='github-actions[bot]@users.noreply.github.com' \
            commit --message "Add $GITHUB_REF_NAME"
          git push origin artifacthub
