# A GitHub Actions job that proves a pull request's commits again. It needs no model and no key.
# Set the repository variable DEEPWORK_GIT_URL to where deepwork's source is.
name: prove
on: pull_request
permissions:
  contents: read
jobs:
  prove:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.head.sha }}
          fetch-depth: 0
          persist-credentials: false
      # Outside the checkout, whose Cargo config is the pull request's.
      - run: cargo install --locked --git "$SOURCE" deepwork
        working-directory: ${{ runner.temp }}
        env:
          SOURCE: ${{ vars.DEEPWORK_GIT_URL }}
      # The plan comes from the base branch, so the pull request cannot choose what it is held to.
      - run: |
          git show "$BASE:plan.toml" > "$RUNNER_TEMP/plan.toml"
          deepwork prove "$BASE..HEAD" --plan "$RUNNER_TEMP/plan.toml"
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
