# Python calls Cordon over MCP, and Cordon calls Python. It needs `pip install "mcp>=2,<3"`, and no model.
# In this folder:
#
#   python tools.py &
#   cordon --config cordon.yaml lock
#   cordon --config cordon.yaml serve &
#   CORDON_TOKEN=$(cordon token create python --role agent --run measure) python client.py "one two three"
version: 1

mcp:
  text:
    url: http://127.0.0.1:7392/mcp
    tools:
      count_words: { effect: read, returns: [] }

workflows:
  measure:
    description: Says how long a text is.
    inputs: { text: { type: string } }
    steps:
      - id: counted
        tool: text.count_words
        with: { text: "${{ inputs.text }}" }
    output: "That is ${{ steps.counted.result }} words."
