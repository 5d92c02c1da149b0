# Measures a pull request against its base branch, and keeps one comment on it up to date.
# The tool must come from this checkout, by `install`, `source` or `files`. See samerun's docs/changes.md.
# samerun workflow version 2, by which `samerun doctor` tells whether this copy is current.
name: samerun diff

# Never pull_request_target, which would give a fork's code this repository's secrets.
on:
  pull_request:
    # Remove this if the tool reads such files, or if you make the check required: a skipped one stays pending.
    paths-ignore: ["docs/**", "**.md", "**.rst", "LICENSE*"]

permissions: {}

concurrency:
  group: samerun-diff-${{ github.event.pull_request.number }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

env:
  # Where pip gets samerun, and the suite that a pull request is measured with.
  SAMERUN: "."
  DEFAULT_SUITE: "ci"

jobs:
  # The only job that runs the pull request's code. Its token can only read.
  diff:
    name: diff
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    permissions:
      contents: read
    env:
      # For private repositories, git gives GitHub this token when asked. A fork gets no secret.
      # Runners have no SSH key, so SSH addresses become HTTPS.
      GIT_TOKEN: ${{ secrets.SAMERUN_GIT_TOKEN || github.token }}
      GIT_CONFIG_COUNT: "3"
      GIT_CONFIG_KEY_0: credential.https://github.com.helper
      GIT_CONFIG_VALUE_0: '!f() { echo username=x-access-token; echo "password=$GIT_TOKEN"; }; f'
      GIT_CONFIG_KEY_1: url.https://github.com/.insteadOf
      GIT_CONFIG_VALUE_1: "git@github.com:"
      GIT_CONFIG_KEY_2: url.https://github.com/.insteadOf
      GIT_CONFIG_VALUE_2: ssh://git@github.com/
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
          fetch-depth: 0
      - uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0
        with:
          python-version: "3.12"
      # YOUR TOOLCHAIN: replace `run` with what the tool needs, such as `uses: actions/setup-go`.
      - name: Set up the tool's toolchain
        run: echo "No toolchain is set up."
      - name: Cache downloaded packages
        uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: |
            ~/.cache/pip
            ~/.cache/uv
            ~/.npm
          key: samerun-packages-${{ hashFiles('tools/*', '.github/workflows/samerun-diff.yml') }}
          restore-keys: samerun-packages-
      # The release workflow's paths and keys, so that its runs on the default branch fill this cache too.
      - name: Cache corpora and models
        uses: actions/cache@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
        with:
          path: |
            ${{ runner.temp }}/samerun/git
            ${{ runner.temp }}/samerun/releases
            ${{ runner.temp }}/samerun/store/tool-caches
          key: samerun-${{ runner.os }}-${{ runner.arch }}-${{ github.job }}-${{ hashFiles('suites/*', 'tools/*') }}
          restore-keys: samerun-${{ runner.os }}-${{ runner.arch }}-
      - name: Install samerun
        run: |
          python -m pip install "$SAMERUN"
          echo "SAMERUN_CACHE_DIR=$RUNNER_TEMP/samerun" >> "$GITHUB_ENV"
      - name: Fetch the tokenizer's vocabulary
        continue-on-error: true
        run: samerun vocabulary
      - name: Diff
        # Changed hits pass unless the mean MRR falls. Without --allow and --max-drop, any real change fails.
        # To check speed as well, replace `--profile untimed` with `--fail-on slower`.
        run: >-
          samerun diff "$(git merge-base HEAD "origin/$GITHUB_BASE_REF")" --suite "$DEFAULT_SUITE"
          --profile untimed --allow changes --max-drop mrr=0
          --out "$RUNNER_TEMP/diff" --format markdown | tee -a "$GITHUB_STEP_SUMMARY"
      - name: Upload the results and the comment
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: diff
          path: ${{ runner.temp }}/diff
          overwrite: true

  # It checks nothing out. A fork gets no comment, since its code would write the text: see the job's summary.
  comment:
    name: comment
    needs: diff
    if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      pull-requests: write # To leave the comment.
    steps:
      - name: Download the comment
        continue-on-error: true
        uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          name: diff
          path: diff
      - name: Comment
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: |
          {
            echo "<!-- samerun diff -->"
            head -c 60000 diff/comment.md 2>/dev/null || echo "**samerun could not measure this change.**"
            printf '\n[The whole summary](%s)\n' "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
          } > body.md
          issues="repos/$GITHUB_REPOSITORY/issues"
          ours='.[] | select(.user.login == "github-actions[bot]" and (.body | startswith("<!-- samerun diff -->"))) | .id'
          id=$(gh api --paginate "$issues/$NUMBER/comments" --jq "$ours" | tail -n 1)
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "$issues/comments/$id" --field body=@body.md
          else
            gh api --silent --method POST "$issues/$NUMBER/comments" --field body=@body.md
          fi
