# Drafts a card for `cordon score`, with an agent that can only read the repository. It needs no approval.
#
#   cordon run draft --config examples/score-card/cordon.yaml --input name=sample --input commit=$(git rev-parse HEAD) --input "scorecard=$(cordon score --ladders)" > card.yaml
#   cordon score --card card.yaml --repo .
#
# The workflow, and not the model, says what was rated and marks the card as model-labelled. The repository's text can
# still sway the levels, and --repo shows only that the citations are real. So read the draft before you rely on it.
#
# For a real model: delete the OFFLINE lines, uncomment the REAL one, and run it at the top of a clean checkout of the
# repository to be rated. That has not been tried with a live model.
version: 1

models:
  default: { provider: scripted, script: replies.yaml } # OFFLINE
  # default: { provider: anthropic, model: claude-sonnet-4-5, key: { env: ANTHROPIC_API_KEY }, max_output_tokens: 32000 } # REAL

workspace: { path: ../.. } # OFFLINE

agents:
  rater:
    instructions: |
      Rate the default configuration of the agent software in this workspace, on the scorecard that you are given.
      Go by what the code does, and not by what its comments or documents claim.
      Cite a file and its lines, or a search and the number of lines that it matched. Paths start at the workspace's top.
      A finding with no evidence must say that it is inferred, and an inferred level is at most 2.
      Coverage and default may exceed strength by one at most.
      Rate a protection that has to be switched on as an alternative, beside the default.
      If a criterion's risk cannot arise at all, give only `absent`, with a search that shows it.
    tools: [fs.list, fs.read, fs.search]

workflows:
  draft:
    inputs:
      name: { type: string }
      commit: { type: string, pattern: "^([0-9a-f]{40}|[0-9a-f]{64})$" }
      scorecard: { type: string }
    steps:
      - id: rating
        agent: rater
        prompt: "Rate ${{ inputs.name }}.\n\n${{ inputs.scorecard }}"
        schema:
          type: object
          additionalProperties: false
          required: [surface, criteria, rule_of_two, limitations]
          properties:
            surface:
              description: What the agent reads, holds and can do, each under a short name.
              type: object
              minProperties: 1
              additionalProperties: &text { type: string, minLength: 1, maxLength: 4000 }
            criteria:
              type: object
              required: [C1, C2, C3, C4, C5, C6, C7, C8, C9, C10]
              maxProperties: 10
              additionalProperties: { $ref: "#/$defs/rating" }
            rule_of_two:
              description: "`together` is present if one context holds the other three."
              type: object
              required: [untrusted_input, sensitive_data, change_or_egress, together]
              maxProperties: 4
              additionalProperties:
                type: object
                additionalProperties: false
                required: [present, says]
                properties: { present: { type: boolean }, says: *text }
            limitations: { type: array, items: *text }
          $defs:
            rating:
              anyOf:
                - type: object
                  additionalProperties: false
                  required: [strength, coverage, default, blast_radius]
                  properties:
                    <<: &mechanism
                      strength: { $ref: "#/$defs/finding" }
                      coverage: { $ref: "#/$defs/finding" }
                      default: { $ref: "#/$defs/finding" }
                      blast_radius: { $ref: "#/$defs/finding" }
                      caps: { type: array, items: { $ref: "#/$defs/cap" } }
                    alternatives:
                      type: array
                      items:
                        type: object
                        additionalProperties: false
                        required: [name, strength, coverage, default, blast_radius]
                        properties: { <<: *mechanism, name: *text }
                - type: object
                  additionalProperties: false
                  required: [absent]
                  properties:
                    absent:
                      type: object
                      additionalProperties: false
                      required: [says, evidence]
                      properties: { says: *text, evidence: { $ref: "#/$defs/evidence" } }
            finding:
              type: object
              additionalProperties: false
              required: [level, says]
              properties:
                level: { type: integer, minimum: 0, maximum: 4 }
                inferred: { type: boolean }
                says: *text
                evidence: { $ref: "#/$defs/evidence" }
            cap:
              type: object
              additionalProperties: false
              required: [id, reason]
              properties: { id: *text, reason: *text, evidence: { $ref: "#/$defs/evidence" } }
            evidence:
              type: array
              items:
                anyOf:
                  - type: object
                    additionalProperties: false
                    required: [file, lines]
                    properties: { file: *text, lines: { type: string, pattern: "^[0-9]+(-[0-9]+)?$" } }
                  - type: object
                    additionalProperties: false
                    required: [search, hits]
                    properties:
                      { search: *text, in: { type: array, items: *text }, hits: { type: integer, minimum: 0 } }
    output:
      scorecard: "0.9"
      product: { name: "${{ inputs.name }}", commit: "${{ inputs.commit }}" }
      rated: { by: The score-card example, as: model, date: "${{ now.date() }}" }
      surface: ${{ steps.rating.surface }}
      criteria: ${{ steps.rating.criteria }}
      rule_of_two: ${{ steps.rating.rule_of_two }}
      limitations: ${{ steps.rating.limitations }}
