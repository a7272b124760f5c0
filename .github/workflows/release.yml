name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-22.04, system: linux-x86_64, binary: pbg }
          - { runner: macos-latest, system: macos-arm64, binary: pbg }
          - { runner: windows-latest, system: windows-x86_64, binary: pbg.exe }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup override set 1.95
      - run: cargo test --locked
      - run: cargo build --locked --release
      - name: Pack
        env:
          BINARY: target/release/${{ matrix.binary }}
          NAME: pbg-${{ github.ref_name }}-${{ matrix.system }}
        run: |
          "$BINARY" demo
          mkdir "$NAME"
          cp "$BINARY" LICENSE README.md "$NAME"
          "$BINARY" man >"$NAME/pbg.1"
          tar -czf "$NAME.tar.gz" "$NAME"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.system }}
          path: pbg-*.tar.gz

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: |
          sha256sum pbg-*.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes pbg-*.tar.gz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
