name: Release

# A tag such as v0.1.0 makes a draft release. A run by hand only builds the archives.
on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu, features: "" }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, features: "" }
          - { runner: macos-15, target: aarch64-apple-darwin, features: metal }
          - { runner: macos-15-intel, target: x86_64-apple-darwin, features: "" }
    runs-on: ${{ matrix.runner }}
    env:
      RUSTUP_TOOLCHAIN: stable
      FEATURES: ${{ matrix.features }}
      ARCHIVE: sluice-${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: rustup toolchain install stable --profile minimal
      - name: Build
        run: cargo install --locked --path . --features "$FEATURES" --root staged
      - name: Check that the binary has the tag's version
        if: github.ref_type == 'tag'
        run: test "$(staged/bin/sluice --version)" = "sluice ${GITHUB_REF_NAME#v}"
      - name: Try it outside the checkout
        run: packaging/smoke-test staged/bin/sluice
      - name: Pack
        run: |
          mkdir "$ARCHIVE"
          cp -R staged/bin/* README.md CHANGELOG.md LICENSE docs packaging/sluice.* "$ARCHIVE"
          tar czf "$ARCHIVE.tar.gz" "$ARCHIVE"
      - uses: actions/upload-artifact@v6
        with:
          name: ${{ env.ARCHIVE }}
          path: ${{ env.ARCHIVE }}.tar.gz

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum sluice-*.tar.gz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag \
            --notes "CHANGELOG.md lists the changes." sluice-*.tar.gz SHA256SUMS
