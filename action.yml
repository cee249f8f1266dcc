name: pytest-arbor
description: Fails a pull request that makes Python code slower or hungrier, and keeps one comment on it up to date.
branding:
  icon: activity
  color: green

inputs:
  arguments:
    description: More arguments for pytest, such as paths or --arbor-no-tests, quoted as in a shell.
    default: ""
  fail-over:
    description: The largest cost that passes, as a fraction. If empty, the project's setting holds.
    default: "0.05"
  accept-label:
    description: A label of the pull request that waives every cost.
    default: performance-cost-accepted
  inconclusive:
    description: Whether the step is to `fail` or to `pass` when the runner was too noisy to decide.
    default: fail
  comment:
    description: The name of the comment to keep up to date. Give each job of a matrix its own. If empty, there is none.
    default: gate
  base:
    description: What to compare with. By default, the commit that the pull request is merged into.
    default: ""
  shard:
    description: I/N, to measure a part of the benchmarks and leave the verdict to a job that merges.
    default: ""
  merge:
    description: A glob of shards' results, to be joined in place of measuring.
    default: ""
  working-directory:
    description: The project's folder.
    default: .
  python:
    description: The interpreter of the environment in which the project is installed.
    default: python
  token:
    description: For reading labels and writing the comment.
    default: ${{ github.token }}

outputs:
  verdict:
    description: The verdict, or empty if there is none.
    value: ${{ steps.gate.outputs.verdict }}
  result:
    description: The path of the result as JSON, or empty if there is none.
    value: ${{ steps.gate.outputs.result }}

runs:
  using: composite
  steps:
    # Inputs reach the script only as variables, so that none is read as shell code.
    - id: gate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_FAIL_OVER: ${{ inputs.fail-over }}
        INPUT_ACCEPT_LABEL: ${{ inputs.accept-label }}
        INPUT_INCONCLUSIVE: ${{ inputs.inconclusive }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_SHARD: ${{ inputs.shard }}
        INPUT_MERGE: ${{ inputs.merge }}
        INPUT_PYTHON: ${{ inputs.python }}
        INPUT_TOKEN: ${{ inputs.token }}
      run: |
        "$INPUT_PYTHON" "$GITHUB_ACTION_PATH/action/gate.py"
