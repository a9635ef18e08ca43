name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        python: ["3.14", "3.15"]
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: bash .ci/run

  image:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v6
      - run: docker build --tag bmix .
      - name: Start the dashboard and wait for its health check
        run: |
          docker run --detach --name bmix --read-only --tmpfs /tmp --publish 127.0.0.1:8501:8501 bmix
          timeout 90 sh -c 'until [ "$(docker inspect --format "{{.State.Health.Status}}" bmix)" = healthy ]; do sleep 2; done'
          curl --fail --silent --output /dev/null http://127.0.0.1:8501/
      - name: Fit a study in a mounted folder
        run: |
          mkdir work && cd work
          bmix() { docker run --rm --user "$(id -u):$(id -g)" --volume "$PWD:/data" bmix "$@"; }
          bmix simulate --seed 1 --out study
          bmix fit study/associations.tsv --out results
          test -s results/variants.tsv
      - if: always()
        run: docker logs bmix
