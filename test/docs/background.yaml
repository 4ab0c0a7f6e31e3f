# What the manual's fragments take for granted. Each is merged into this before it is loaded.
version: 1
models:
  haiku: { provider: anthropic, model: claude-haiku-4-5 }
mcp:
  mail: { url: "https://mail.example.com/mcp" }
  tracker: { url: "https://tracker.example.com/mcp" }
  crm: { url: "https://crm.example.com/mcp" }
  ci: { url: "https://ci.example.com/mcp" }
  drive: { url: "https://drive.example.com/mcp" }
  calendar: { url: "https://calendar.example.com/mcp" }
  db: { url: "https://db.example.com/mcp" }
  desk: { url: "https://desk.example.com/mcp" }
  pay: { url: "https://pay.example.com/mcp" }
  payments: { url: "https://payments.example.com/mcp" }
agents:
  reviewer: {}
  writer: {}
  critic: {}
workflows:
  digest: { inputs: { me: { type: string } }, steps: [{ value: 1 }] }
  monthly: { steps: [{ value: 1 }] }
  report-sales: { steps: [{ value: 1 }] }
  reproduce: { steps: [{ value: 1 }] }
  flow:
    inputs: { amount: { type: number }, customers: { type: array }, title: { type: string } }
    steps: [{ id: triage, value: { kind: bug } }]
