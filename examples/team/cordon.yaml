# A writer and a critic go round until the critic is content, three times at most.
#
#   cordon run slogan "A slogan for a bakery." --config examples/team/cordon.yaml
#
# It has no tools, and needs no stand-ins. For real models: delete the OFFLINE lines and uncomment the REAL ones.
version: 1

models:
  default: { provider: scripted, script: writer.yaml } # OFFLINE
  strict: { provider: scripted, script: critic.yaml } # OFFLINE
  # default: { provider: anthropic, model: claude-sonnet-4-5, key: { env: ANTHROPIC_API_KEY } } # REAL
  # strict: { provider: anthropic, model: claude-sonnet-4-5, key: { env: ANTHROPIC_API_KEY } } # REAL

agents:
  writer: { instructions: "Write what is asked for, and nothing else. Take up any criticism." }
  critic: { instructions: "Name the draft's worst fault, or say only: Approved.", model: strict }

workflows:
  slogan:
    steps:
      - graph:
          start: writer
          end: writer
          passes: 3
          nodes:
            writer: { window: all, do: { agent: writer, messages: inbox } }
            critic: { window: all, do: { agent: critic, messages: inbox } }
          edges:
            - { from: writer, to: critic }
            - { from: critic, to: writer, if: '!message.text.startsWith("Approved")' }
