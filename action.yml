name: audit gate
description: Fails a job when a CUDA program moves more data across the bus, and names the line

inputs:
  run:
    description: The command to record, run by bash. Leave it out to gate existing captures.
    default: ""
  captures:
    description: Where to record; or the captures to gate, one file or glob pattern a line
    default: audit.db
  dry-run:
    description: "true: record without a GPU"
    default: "false"
  counts-only:
    description: "true: record on a GPU without timing it, which costs the program less"
    default: "false"
  results:
    description: A file of saved results for the dry run
    default: ""
  baseline:
    description: The committed baseline file
    default: ""
  options:
    description: More options for audit gate, such as --max-bytes 64MiB; quotes group words
    default: ""
  junit:
    description: A file to write JUnit XML to
    default: ""
  working-directory:
    description: Where all of this happens
    default: .

outputs:
  status:
    description: The exit status of audit gate
    value: ${{ steps.gate.outputs.status }}

runs:
  using: composite
  steps:
    - id: gate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      # Inputs reach the script as data, never as part of its text.
      env:
        INPUT_RUN: ${{ inputs.run }}
        INPUT_CAPTURES: ${{ inputs.captures }}
        INPUT_DRY_RUN: ${{ inputs.dry-run }}
        INPUT_COUNTS_ONLY: ${{ inputs.counts-only }}
        INPUT_RESULTS: ${{ inputs.results }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_OPTIONS: ${{ inputs.options }}
        INPUT_JUNIT: ${{ inputs.junit }}
      run: '"$GITHUB_ACTION_PATH/scripts/github-action"'
