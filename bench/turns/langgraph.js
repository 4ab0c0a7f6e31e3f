import { createRequire } from "node:module";
import { join } from "node:path";
import { tool } from "@langchain/core/tools";
import { createReactAgent } from "@langchain/langgraph/prebuilt";
import { SqliteSaver } from "@langchain/langgraph-checkpoint-sqlite";
import { ChatOpenAI } from "@langchain/openai";
import { directory, INC, PROMPT, time, url } from "./sample.js";

// Cordon's own build of SQLite, so that both have the same one and it is compiled once.
const Sqlite = createRequire(new URL("../../package.json", import.meta.url))("better-sqlite3");
const database = new Sqlite(join(directory, "checkpoints.db"));
const agent = createReactAgent({
  llm: new ChatOpenAI({ model: "bench", apiKey: "none", configuration: { baseURL: url } }),
  tools: [tool(INC.run, { name: INC.name, description: INC.description, schema: INC.schema })],
  checkpointer: new SqliteSaver(database),
});
const options = { recursionLimit: 2000, configurable: { thread_id: "bench" } };
await time(async () => (await agent.invoke({ messages: [PROMPT] }, options)).messages.at(-1).content);
database.close();
