# Gates every commit on a runner with no GPU, and refreshes the saved results on a GPU each night.
# audit is a submodule at third_party/audit.
name: transfers
on:
  push:
  pull_request:
  schedule:
    - cron: "0 3 * * *"

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - name: Build
        run: |
          sudo apt-get update
          sudo apt-get install -y --no-install-recommends nvidia-cuda-toolkit
          nvcc -g -O2 -o solver solver.cu
      - uses: ./third_party/audit
        with:
          run: ./solver --steps 100
          dry-run: true
          results: solver.results
          baseline: audit-baseline.json
          options: --max-bytes 64MiB

  # This runner must have a GPU, nvcc and audit.
  refresh:
    if: github.event_name == 'schedule'
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
      - run: nvcc -g -O2 -o solver solver.cu
      - run: audit run --save-results solver.results ./solver --steps 100
      - uses: actions/upload-artifact@v4
        with:
          name: solver.results
          path: solver.results
      - run: audit gate --baseline audit-baseline.json
