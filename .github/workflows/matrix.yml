# Measures a release on five platforms and shows them in one summary. See samerun's docs/github-actions.md.
# samerun workflow version 2, by which `samerun doctor` tells whether this copy is current.
name: matrix

on:
  # Remove `push` if your release workflow calls this one, or each tag is measured twice.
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
        description: A reference file to gate against (empty for the configured one, if any)
      capture:
        description: Also capture a new reference
        type: boolean
        default: false
  workflow_call:
    inputs:
      suite:
        description: The suite, by name or path (empty for the usual one)
        type: string
      tool:
        description: The tool, by name or path, with @VERSION if you wish (empty for the project's own)
        type: string
      shards:
        description: Jobs per platform, "1", "2" or "4"
        type: string
        default: "1"
      reference:
        description: A reference file to gate against (empty for the configured one, if any)
        type: string
      capture:
        description: Also capture a new reference
        type: boolean
        default: false
    secrets:
      SAMERUN_GIT_TOKEN:
        description: A token that reads private corpora or dependencies in other repositories
        required: false
    outputs:
      finding:
        description: The summary's first sentence
        value: ${{ jobs.summary.outputs.finding }}
      exit-code:
        description: samerun's exit code, which is 0 if the release may be published
        value: ${{ jobs.summary.outputs.exit-code }}

permissions: {}

concurrency:
  # When this workflow is called, github.workflow is the caller's name.
  group: samerun-matrix-${{ github.workflow }}-${{ github.ref }}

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
  # nox uses the samerun that was installed for it.
  NOX_SCRIPT_MODE: none
  # For private repositories, git gives GitHub this token when asked. The job's own reads only this
  # repository; for others, add the secret. Runners have no SSH key, so SSH addresses become HTTPS.
  GIT_TOKEN: ${{ secrets.SAMERUN_GIT_TOKEN || github.token }}
  GCM_INTERACTIVE: never
  GIT_CONFIG_COUNT: "3"
  GIT_CONFIG_KEY_0: credential.https://github.com.helper
  GIT_CONFIG_VALUE_0: '!f() { echo username=x-access-token; echo "password=$GIT_TOKEN"; }; f'
  GIT_CONFIG_KEY_1: url.https://github.com/.insteadOf
  GIT_CONFIG_VALUE_1: "git@github.com:"
  GIT_CONFIG_KEY_2: url.https://github.com/.insteadOf
  GIT_CONFIG_VALUE_2: ssh://git@github.com/

jobs:
  # Fixes the tool's packages once for all runners: those of the committed lock, or else today's.
  lock:
    name: lock
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: read
    steps:
      # A step marked &name is used again by the other jobs as *name.
      - &checkout
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          fetch-depth: 0 # The suite may pin an earlier commit of this repository.
      - &python
        uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: ${{ env.PYTHON_VERSION }}
      # YOUR TOOLCHAIN: replace `run` with what the tool needs, such as `uses: actions/setup-go`.
      - &toolchain
        name: Set up the tool's toolchain
        run: echo "No toolchain is set up."
      - &install
        name: Install samerun and nox
        run: |
          python -m pip install "$SAMERUN"
          echo "SAMERUN_CACHE_DIR=$RUNNER_TEMP/samerun" >> "$GITHUB_ENV"
          echo "SAMERUN_TOOL_LOCK=$RUNNER_TEMP/lock/tool.lock.json" >> "$GITHUB_ENV"
      - name: Lock
        run: samerun tool lock ${TOOL:+--tool "$TOOL"} --out "$SAMERUN_TOOL_LOCK"
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: lock
          path: ${{ runner.temp }}/lock
          if-no-files-found: error
          overwrite: true

  measure:
    name: ${{ matrix.platform.name }} (${{ matrix.shard }})
    needs: lock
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
    env:
      LABEL: ${{ matrix.platform.name }}
      SHARD: ${{ matrix.shard }}
    steps:
      - *checkout
      - *python
      - *toolchain
      - *install
      - &locked-packages
        name: Download the lock
        # Without it a run fails, and says why.
        continue-on-error: true
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: lock
          path: ${{ runner.temp }}/lock
      - &cache
        name: Cache corpora and models
        # Corpora are checked against their pins, and results hold the hashes of declared models.
        uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5 # zizmor: ignore[cache-poisoning]
        with:
          path: |
            ${{ runner.temp }}/samerun/git
            ${{ runner.temp }}/samerun/releases
            ${{ runner.temp }}/samerun/store/tool-caches
          key: samerun-${{ runner.os }}-${{ runner.arch }}-${{ github.job }}-${{ env.SHARD }}-${{ hashFiles('suites/*', 'tools/*') }}
          restore-keys: samerun-${{ runner.os }}-${{ runner.arch }}-
      - name: Fetch the tokenizer's vocabulary
        # tiktoken has no wheel for Windows on Arm. The summary job counts whatever is left uncounted.
        if: matrix.platform.name != 'windows-arm64'
        continue-on-error: true
        run: samerun vocabulary
      - name: Measure
        # This job fails only if it cannot measure. The summary job judges.
        # --trace records what the tool did here, which points to the cause of a difference.
        run: >-
          nox -s run -- --profile ci --trace --suite "${SUITE:-$DEFAULT_SUITE}" ${TOOL:+--tool "$TOOL"}
          --label "$LABEL" --shard "$SHARD/$SHARDS" --out "results/$LABEL.shard-$SHARD-of-$SHARDS.json"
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
    timeout-minutes: 60
    permissions:
      contents: read
    outputs:
      finding: ${{ steps.summarize.outputs.finding }}
      exit-code: ${{ steps.summarize.outputs.exit-code }}
    steps:
      - *checkout
      - *python
      - *toolchain
      - *install
      - *locked-packages
      - *cache
      - name: Download the results
        # Whatever does not arrive is named in the summary.
        continue-on-error: true
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: result-*
          merge-multiple: true
          path: results
      - &vocabulary
        name: Fetch the tokenizer's vocabulary
        continue-on-error: true
        run: samerun vocabulary
      - name: Summarise
        id: summarize
        env:
          # The first is the base, unless there is a reference.
          PLATFORMS: linux-x86_64 linux-arm64 macos-arm64 windows-x86_64 windows-arm64
        run: >-
          nox -s summarize -- results --expect "$PLATFORMS" --suite "${SUITE:-$DEFAULT_SUITE}"
          ${TOOL:+--tool "$TOOL"} ${REFERENCE:+--reference "$REFERENCE"}
      - name: Upload every result, the evidence and the summary
        if: always()
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: matrix
          path: results
          overwrite: true

  reference:
    name: reference
    needs: lock
    if: inputs.capture
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    steps:
      - *checkout
      - *python
      - *toolchain
      - *install
      - *locked-packages
      - *cache
      - *vocabulary
      - name: Capture
        run: >-
          samerun reference --profile ci --trace --suite "${SUITE:-$DEFAULT_SUITE}"
          ${TOOL:+--tool "$TOOL"} --out reference.json
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: reference
          path: |
            reference.json
            reference.md
          if-no-files-found: error
          overwrite: true
