paths:
  .github/workflows/sharded.yml:
    ignore:
      # GitHub reads `$/` as this repository at the running commit. actionlint 1.7.12 does not know it.
      - 'specifying action "\$/host" in invalid format'
