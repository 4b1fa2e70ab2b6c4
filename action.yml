name: Prediction Gate
description: Runs the evals that a pull request can affect, and tells broken from unlucky.
branding:
  icon: check-circle
  color: green

inputs:
  github-token:
    description: Reads the pull request, fetches commits, and writes the comment and the check.
    default: ${{ github.token }}
  command:
    description: >-
      `auto` does what the event calls for. `run` judges a pull request and writes nothing to
      GitHub; `publish` posts what such a job left. `full` runs every task.
    default: auto
  config:
    description: The config's path from the repository's root.
    default: gate.yml
  name:
    description: Tells several gates of one repository apart. Each has its own comment and check.
    default: ""
  working-directory:
    description: Where the repository is checked out, from the workspace.
    default: "."
  seed:
    description: Seeds the order of trials. Random if empty.
    default: ""
  comment:
    description: Whether to keep a comment on the pull request.
    default: "true"
  accept-role:
    description: The least role that may give `/gate` commands, `write`, `maintain` or `admin`.
    default: write
  author-may-accept:
    description: Whether a maintainer may accept or waive on their own pull request.
    default: "true"

outputs:
  verdict:
    description: >-
      PASS, PASS_NO_GAIN, ROLLBACK or INCONCLUSIVE. Empty if the input was refused or nothing
      was judged.
  headline:
    description: The verdict and why, in one line of plain text.
  regressions:
    description: The ids of the tasks that block, as a JSON list.
  trials:
    description: How many trials are behind the verdict.
  report:
    description: The path of the JSON report.
  folder:
    description: The path of the folder that holds the report and the run folder, for an upload step.
  run-folder:
    description: The path of the run folder, with each trial and its page. Empty if no trial ran.

runs:
  using: docker
  image: Dockerfile
