# Gates every commit on a runner with no GPU, and refreshes the saved results on a GPU in a scheduled
# pipeline. The jobs' image must hold nvcc and audit.
transfers:
  script:
    - nvcc -g -O2 -o solver solver.cu
    - audit run --dry-run --results solver.results ./solver --steps 100
    - audit gate --baseline audit-baseline.json --format junit -o audit-gate.xml || true
    - audit gate --baseline audit-baseline.json
  artifacts:
    when: always
    paths: [audit.db]
    reports:
      junit: audit-gate.xml

refresh:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  tags: [gpu]
  script:
    - nvcc -g -O2 -o solver solver.cu
    - audit run --save-results solver.results ./solver --steps 100
    - audit gate --baseline audit-baseline.json
  artifacts:
    when: always
    paths: [audit.db, solver.results]
