import { ROLES } from "../../core/caller.ts";
import { flag, json, model, port, repeated, type Verb } from "./verb.ts";

export const SERVE: Verb[] = [
  {
    usage: "serve",
    about: "run agents and workflows for others, over HTTP",
    example: "serve --port 7878",
    options: [
      flag("-p, --port <port>", "in place of server.port; 0 takes any free one").argParser(port),
      model,
      flag("--no-link", "print no link that signs a browser in"),
    ],
    isLocal: true,
    load: async () => (await import("../verbs/serve.ts")).serve,
  },
  {
    usage: "reload",
    about: "have a server read its configuration again",
    example: "reload --server http://127.0.0.1:7878",
    load: async () => (await import("../verbs/control.ts")).reload,
  },
  {
    usage: "trigger list [name]",
    about: "list triggers, or the latest deliveries of one",
    example: "trigger list triage",
    options: [json],
    load: async () => (await import("../verbs/trigger.ts")).list,
  },
  {
    usage: "trigger fire <name>",
    about: "give a trigger a delivery by hand",
    example: "trigger fire triage --payload @issue.json --event issues",
    options: [
      flag("--payload <json>", "or @ and the name of a file"),
      flag("--event <name>", "for a webhook of GitHub's"),
      json,
    ],
    load: async () => (await import("../verbs/trigger.ts")).fire,
  },
  {
    usage: "trigger retry <name>",
    about: "try a trigger's failed deliveries again",
    example: "trigger retry triage",
    options: [json],
    load: async () => (await import("../verbs/trigger.ts")).retry,
  },
  {
    usage: "token create <name>",
    about: "make a bearer token for the principal of that name, and print it",
    example: "token create ada --role user --run assistant --expires 30d",
    options: [
      flag("--role <role>", "what it may do").choices(ROLES).makeOptionMandatory(),
      repeated("--run <pattern>", "what it may start: by default all, and for an approver nothing"),
      repeated("--only <route>", 'hold it to these routes, such as "GET /metrics" or "GET *"'),
      flag("--expires <duration>", "by default, 90d"),
      json,
    ],
    load: async () => (await import("../verbs/token.ts")).create,
  },
  {
    usage: "token list",
    about: "list tokens",
    example: "token list",
    options: [json],
    load: async () => (await import("../verbs/token.ts")).list,
  },
  {
    usage: "token revoke <id-or-name>",
    about: "revoke one token, or all of a principal's",
    example: "token revoke tok_4e1a",
    options: [json],
    load: async () => (await import("../verbs/token.ts")).revoke,
  },
  {
    usage: "login",
    about: "sign in to a server, by confirming a code in a browser",
    example: "login --server https://cordon.example.com",
    doing: "Signing in",
    load: async () => (await import("../verbs/login.ts")).login,
  },
  {
    usage: "logout",
    about: "end that sign-in, here and on the server",
    example: "logout --server https://cordon.example.com",
    load: async () => (await import("../verbs/login.ts")).logout,
  },
  {
    usage: "session link",
    about: "print a link that signs one browser in as you",
    example: "session link",
    options: [flag("-p, --port <port>", "the server's, if that is not server.port").argParser(port), json],
    load: async () => (await import("../verbs/sessions.ts")).link,
  },
  {
    usage: "session list",
    about: "list sign-ins",
    example: "session list",
    options: [json],
    load: async () => (await import("../verbs/sessions.ts")).list,
  },
  {
    usage: "session revoke <id-or-name>",
    about: "end one sign-in, or all of a principal's",
    example: "session revoke oidc:ada@example.com",
    options: [json],
    load: async () => (await import("../verbs/sessions.ts")).revoke,
  },
];
