# The command line's configuration. The home trusts this exact text.
version: 1
workflows:
  survey:
    steps:
      - id: town
        ask: Which town?
    output: It is ${{ steps.town }}.
