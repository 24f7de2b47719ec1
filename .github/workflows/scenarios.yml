# Gates a merge on a scenario suite in Gazebo. In your own repository, check hil out into a folder of its own,
# build that instead of `.`, and set SUITE to the folder with your scenarios and agents.
name: scenarios
on: [push, pull_request]
permissions:
  contents: read
jobs:
  gazebo:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    env:
      SUITE: scenarios
    steps:
      - uses: actions/checkout@v4
      - run: docker build --tag hil .
      - run: >
          docker run --rm --network none --user "$(id -u):$(id -g)" --volume "$PWD/$SUITE:/suite"
          hil pytest --hil-on gazebo --junitxml junit.xml
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: junit
          path: ${{ env.SUITE }}/junit.xml
