# Measures a release on five platforms and shows them in one summary. See samerun's docs/github-actions.md.
name: matrix

on:
  push:
    tags: ["v*"]
  workflow_dispatch:
    inputs:
      suite:
        description: The suite, by name or path (empty for the usual one)
      tool:
        description: The tool, by name or path, with @VERSION if you wish (empty for the project's own)
      shards:
        description: Jobs per platform
        type: choice
        options: ["1", "2", "4"]
        default: "1"
      reference:
        description: A reference file in the repository to gate against
      capture:
        description: Also capture a new reference
        type: boolean
        default: false

permissions: {}

concurrency:
  group: matrix-${{ github.ref }}

defaults:
  run:
    shell: bash

env:
  # Where pip gets samerun, and the suite that a release is measured with.
  SAMERUN: "."
  DEFAULT_SUITE: "ci"
  PYTHON_VERSION: "3.12"
  # Inputs reach the scripts only as variables, so that they stay text.
  SUITE: ${{ inputs.suite }}
  TOOL: ${{ inputs.tool }}
  SHARDS: ${{ inputs.shards || '1' }}
  REFERENCE: ${{ inputs.reference }}

jobs:
  measure:
    name: ${{ matrix.platform.name }} (${{ matrix.shard }})
    runs-on: ${{ matrix.platform.runner }}
    timeout-minutes: 60
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        platform:
          - { name: linux-x86_64, runner: ubuntu-24.04 }
          - { name: linux-arm64, runner: ubuntu-24.04-arm }
          - { name: macos-arm64, runner: macos-15 }
          - { name: windows-x86_64, runner: windows-2025 }
          - { name: windows-arm64, runner: windows-11-arm }
        shard: ${{ fromJSON(inputs.shards == '4' && '[1, 2, 3, 4]' || inputs.shards == '2' && '[1, 2]' || '[1]') }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: ${{ env.PYTHON_VERSION }}
      - name: Install samerun and nox
        run: python -m pip install "$SAMERUN"
      - name: Fetch the tokenizer's vocabulary
        # tiktoken has no wheel for Windows on Arm. The summary job counts whatever is left uncounted.
        if: matrix.platform.name != 'windows-arm64'
        continue-on-error: true
        run: samerun vocabulary
      - name: Measure
        env:
          LABEL: ${{ matrix.platform.name }}
          SHARD: ${{ matrix.shard }}
        run: |
          arguments=(--profile ci --suite "${SUITE:-$DEFAULT_SUITE}" --platform local --label "$LABEL" --out results)
          if [ -n "$TOOL" ]; then arguments+=(--tool "$TOOL"); fi
          if [ "$SHARDS" != 1 ]; then arguments+=(--shard "$SHARD/$SHARDS"); fi
          nox -s matrix -- "${arguments[@]}"
      - name: Upload the result, even a partial one
        if: always()
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: result-${{ matrix.platform.name }}-${{ matrix.shard }}
          path: results/*.json
          overwrite: true

  summary:
    name: summary
    needs: measure
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: ${{ env.PYTHON_VERSION }}
      - name: Install samerun
        run: python -m pip install "$SAMERUN"
      - name: Download the results
        # Whatever does not arrive is named in the summary.
        continue-on-error: true
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: result-*
          merge-multiple: true
          path: results
      - name: Count the tokens that are still uncounted
        continue-on-error: true
        run: samerun vocabulary && samerun count results/*.json
      - name: Summarise
        env:
          PLATFORMS: linux-x86_64 linux-arm64 macos-arm64 windows-x86_64 windows-arm64
        run: |
          mkdir -p results
          common=(results)
          for name in $PLATFORMS; do common+=(--expect "$name"); done
          status=0
          show=(samerun compare "${common[@]}" ${REFERENCE:+--reference "$REFERENCE"})
          "${show[@]}" --format markdown > results/summary.md || status=$?
          if [ ! -s results/summary.md ]; then
            # With no result, or a reference that cannot be read, there are no verdicts. Show the rest.
            show=(samerun report "${common[@]}")
            "${show[@]}" --format markdown > results/summary.md || true
          fi
          cat results/summary.md >> "$GITHUB_STEP_SUMMARY"
          "${show[@]}" --format html > results/summary.html || true
          exit "$status"
      - name: Upload every result and the summary
        if: always()
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: matrix
          path: results
          overwrite: true

  reference:
    name: reference
    if: inputs.capture
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: ${{ env.PYTHON_VERSION }}
      - name: Install samerun
        run: python -m pip install "$SAMERUN" && samerun vocabulary
      - name: Capture
        run: >-
          samerun reference --profile ci --suite "${SUITE:-$DEFAULT_SUITE}"
          ${TOOL:+--tool "$TOOL"} --out reference.json
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: reference
          path: |
            reference.json
            reference.md
          if-no-files-found: error
          overwrite: true
