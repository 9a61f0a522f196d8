# Builds the portable wheels and the notebooks that install them. A tag publishes both as a release.
name: Wheels and notebooks

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

jobs:
  wheel:
    strategy:
      matrix:
        runner: [ubuntu-22.04, ubuntu-22.04-arm]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: echo "$HOME/micromamba-bin" >>"$GITHUB_PATH"
      - run: sudo apt-get update && sudo apt-get install --yes g++-12
      - run: scripts/wheel.sh dist
      - name: Try it as a learner would
        run: |
          unzip -q dist/*.whl -d "$RUNNER_TEMP/course"
          "$RUNNER_TEMP/course/stepgemm/bin/stepgemm" doctor
      - name: Write the notebooks
        if: matrix.runner == 'ubuntu-22.04'
        run: |
          wheel=$(basename dist/*.whl)
          repository=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY
          STEPGEMM=$RUNNER_TEMP/course/stepgemm/bin/stepgemm scripts/notebooks.sh dist \
            --wheel "$repository/releases/download/$GITHUB_REF_NAME/${wheel/x86_64/\{machine\}}" \
            --sources "$repository/blob/$GITHUB_REF_NAME"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist

  release:
    if: github.ref_type == 'tag'
    needs: wheel
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --generate-notes ./*
        env:
          GH_TOKEN: ${{ github.token }}
