# Every node of ../compose.yaml reads this, as /etc/cordon/cordon.yaml.
version: 1
store: { url: { env: DATABASE_URL } }
server:
  host: 0.0.0.0
  url: https://localhost:8443
  proxy: [172.30.78.2]
  running: 0 # the workers drive every run
models:
  default: { provider: openai, model: gpt-5, key: { env: OPENAI_API_KEY } }
agents:
  assistant:
    instructions: You answer questions.
    tools: [todo.write]
