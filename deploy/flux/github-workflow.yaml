# Fails a pull request that leaves a HelmRelease stale. Copy it to .github/workflows/ in the repository
# that Flux reads. GitHub's Ubuntu runners come with helm, kustomize and pipx.
name: postrender
on: pull_request
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    env:
      POSTRENDER_FLUX_VERSION: "2.9"
    steps:
      - uses: actions/checkout@v4
      - name: Install postrender
        # Pin a commit: the patches must come from the same version here and on your machine.
        run: |
          git clone https://git.example/postrender.git "$RUNNER_TEMP/postrender"
          git -C "$RUNNER_TEMP/postrender" checkout COMMIT
          pipx install "$RUNNER_TEMP/postrender"
      - name: Check every HelmRelease
        run: |
          "$RUNNER_TEMP/postrender/scripts/flux-refresh" --check
