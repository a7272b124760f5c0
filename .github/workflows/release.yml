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
        runner: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup override set 1.95
      - run: cargo test --locked
      - if: runner.os == 'Linux'
        run: |
          "$CONDA/bin/conda" create --yes --prefix "$RUNNER_TEMP/old" --override-channels --channel conda-forge sysroot_linux-64=2.17
          echo "SYSROOT=$RUNNER_TEMP/old/x86_64-conda-linux-gnu/sysroot" >>"$GITHUB_ENV"
      - run: packaging/release && target/release/pbg demo
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: target/dist/*

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
          path: target/dist
      - run: |
          RELEASE_URL=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/$GITHUB_REF_NAME packaging/collect
          gh release create "$GITHUB_REF_NAME" --generate-notes target/dist/*
        env:
          GH_TOKEN: ${{ github.token }}
