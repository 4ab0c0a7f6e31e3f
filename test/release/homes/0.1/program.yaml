# The configuration of program.js. Every run acts once before it stops, so that a repeat would show.
version: 1
models:
  default: { provider: scripted, script: replies/remember.yaml }
  mailing: { provider: scripted, script: replies/mail.yaml }
  paying: { provider: scripted, script: replies/pay.yaml }
memory: { scope: principal }
agents:
  remembering-agent: { tools: [memory.put, chart] }
  mailing-agent: { model: mailing, tools: [note, mail] }
  paying-agent: { model: paying, tools: [note, pay] }
workflows:
  noting-workflow:
    steps:
      - foreach: ${{ [1, 2] }}
        steps:
          - { tool: note, with: { text: "number ${{ item }}" } }
    output: Noted.
  mailing-workflow:
    steps:
      - { tool: note, with: { text: before the workflow's mail } }
      - { id: sent, tool: mail, with: { text: from the workflow } }
    output: ${{ steps.sent }}
  paying-workflow:
    steps:
      - { tool: note, with: { text: before the workflow's payment } }
      - { id: paid, tool: pay, with: { text: for the workflow } }
      - { tool: note, with: { text: "after ${{ steps.paid }}" } }
    output: ${{ steps.paid }}
  recalling-workflow:
    steps:
      - { id: town, tool: memory.get, with: { key: town } }
    output: ${{ steps.town.value }}
policies:
  - { name: notes, tool: note, action: allow }
  - { name: payments, tool: pay, action: allow }
