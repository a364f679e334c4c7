name: nightly
on:
  schedule:
    - cron: "0 2 * * 1-5"
jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - run: echo building
