# Go calls Cordon over A2A, and Cordon calls Go. It needs only Go's standard library, and no model.
# In this folder:
#
#   go run agent/main.go &
#   cordon --config cordon.yaml serve &
#   CORDON_TOKEN=$(cordon token create go --role agent --run announce) go run client/main.go "hello"
version: 1

a2a:
  shout:
    url: http://127.0.0.1:7393/a2a
    description: Puts a message in capitals.
    effect: read
    returns: [untrusted]

workflows:
  announce:
    description: Announces a text.
    inputs: { text: { type: string } }
    steps:
      - id: loud
        tool: a2a.shout
        with: { message: "${{ inputs.text }}" }
    output: "Hear ye: ${{ steps.loud.text }}"
