name: Slow tests

on:
  schedule:
    - cron: "23 3 * * 1"
  workflow_dispatch:

permissions: {}

jobs:
  slow:
    name: Real frameworks, models, browsers and the image
    runs-on: ubuntu-latest
    timeout-minutes: 180
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-python@e797f83bcb11b83ae66e0230d6156d7c80228e7c # v6.0.0
        with:
          python-version: "3.11"
      - run: .ci/run slow
