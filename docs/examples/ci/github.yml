# Copy this to .github/workflows/latency.yml, and validate.sh to ci/validate.sh.
# Put what "make dist" wrote where your runners can fetch it, and set two variables of the repository:
#   FOGSTORM_URL      the address of that folder
#   FOGSTORM_VERSION  the version in the archives' names
name: latency

on: [pull_request, workflow_dispatch]

permissions:
  contents: read

jobs:
  validate:
    runs-on: ubuntu-24.04 # has Docker and Maven; a quiet runner of your own gives a verdict more often
    timeout-minutes: 90 # validate may measure for an hour
    env:
      FOGSTORM_URL: ${{ vars.FOGSTORM_URL }}
      FOGSTORM_VERSION: ${{ vars.FOGSTORM_VERSION }}
    steps:
      - uses: actions/checkout@v5

      - uses: actions/setup-java@v5
        id: java
        with:
          distribution: temurin
          java-version: "17"

      - name: Install fogstorm
        working-directory: ${{ runner.temp }}
        run: |
          : "${FOGSTORM_URL:?set this variable of the repository}" "${FOGSTORM_VERSION:?set this variable of the repository}"
          name=fogstorm-$FOGSTORM_VERSION-linux-$(dpkg --print-architecture)
          curl --fail --silent --show-error --location --remote-name-all "$FOGSTORM_URL/$name.tar.gz" "$FOGSTORM_URL/SHA256SUMS"
          sha256sum --check --ignore-missing SHA256SUMS
          tar -xzf "$name.tar.gz"
          echo "$PWD/$name/bin" >>"$GITHUB_PATH"

      - uses: actions/cache/restore@v4
        id: cache
        with:
          key: fogstorm-${{ env.FOGSTORM_VERSION }}-${{ runner.arch }}-java-${{ steps.java.outputs.version }}
          path: |
            ~/.cache/fogstorm/maven
            ~/.cache/fogstorm/storm

      # The cache is filled and saved before the verdict, so that a failing job keeps it too.
      - run: fogstorm image

      - uses: actions/cache/save@v4
        if: steps.cache.outputs.cache-hit != 'true'
        with:
          key: ${{ steps.cache.outputs.cache-primary-key }}
          path: |
            ~/.cache/fogstorm/maven
            ~/.cache/fogstorm/storm

      # Exit status 3: a requirement is not met. 4: the run cannot tell. Both fail the job.
      - run: sh ci/validate.sh plant.yaml tuned

      - name: Keep the run's folder and junit.xml
        uses: actions/upload-artifact@v4
        if: always()
        with:
          name: fogstorm-results
          # A step that was killed has not removed the run's private file, which may hold passwords.
          path: |
            fogstorm-results
            !fogstorm-results/**/private.zip*
