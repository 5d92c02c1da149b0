name: I get different numbers
description: You ran the benchmark and your figures are not the published ones.
title: "Reproduction: "
body:
  - type: markdown
    attributes:
      value: |
        Thank you for running the benchmark. A result file shows which hits moved, where a table shows only
        that a count did. This command writes one:

        ```
        samerun run --suite SUITE --tool TOOL --out result.json
        ```

        The file is safe to post: it holds no user name, host name, home path or environment variable.
        It does hold the tool's answers, so it quotes the repositories of the suite.
  - type: textarea
    id: result
    attributes:
      label: Result file
      description: Drag result.json here. Without one, paste your table as text; a screenshot cannot be compared.
    validations:
      required: true
  - type: input
    id: version
    attributes:
      label: Tool version
      description: The release that you ran. A result file records this and the rest below.
  - type: input
    id: os
    attributes:
      label: Operating system
      description: With its architecture. Say so if you ran under WSL or in a container.
  - type: dropdown
    id: line-endings
    attributes:
      label: Line endings
      description: Of the files that were indexed. `git ls-files --eol` shows them after `w/`.
      options: [I do not know, LF, CRLF]
  - type: textarea
    id: notes
    attributes:
      label: Anything else
