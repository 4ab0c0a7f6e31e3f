import { KeyRound } from "lucide-react";
import { type ReactNode, useState } from "react";
import { ROLES } from "../../src/core/caller.ts";
import type { Json } from "../../src/core/json.ts";
import type { InputOf } from "../../src/server/routes.ts";
import { api, useChange, useRead } from "../api.ts";
import { Badge } from "../parts/badge.tsx";
import { Copyable } from "../parts/copy.tsx";
import { Confirmed, Dialog } from "../parts/dialog.tsx";
import { Exact } from "../parts/exact.tsx";
import { When } from "../parts/format.tsx";
import { Fields } from "../parts/schema-form.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { Table } from "../parts/table.tsx";
import { Section } from "./section.tsx";

const REQUEST = {
  properties: {
    principal: { type: "string", description: "Whom it is for." },
    role: { enum: [...ROLES] },
    expires: { type: "string", default: "90d" },
    run: {
      type: "array",
      items: { type: "string" },
      description: "What it may start: by default all, and for an approver nothing.",
    },
  },
  required: ["principal", "role"],
};

export function Tokens(): ReactNode {
  const [isMaking, setMaking] = useState(false);
  const action = (
    <button type="button" className="primary" onClick={() => setMaking(true)}>
      New token
    </button>
  );
  return (
    <Section title="Tokens" about="A token is shown once. Only its hash is kept." action={action}>
      <Loaded query={useRead("GET /v1/tokens", {})}>
        {(tokens) =>
          tokens.length === 0 ? (
            <Empty Icon={KeyRound} title="There are no tokens" />
          ) : (
            <Table
              rows={tokens}
              keyOf={({ id }) => id}
              columns={{
                principal: ({ principal }) => <Exact text={principal} />,
                role: ({ role }) => <Badge>{role}</Badge>,
                "may start": ({ run, only }) => (
                  <Exact text={(run.join(", ") || "nothing") + (only ? `; only ${only.join(", ")}` : "")} />
                ),
                expires: ({ expires_at }) => <When time={expires_at} />,
                actions: ({ id, principal }) => (
                  <Confirmed
                    verb="Revoke"
                    title="Revoke this token?"
                    act={() => api.call("DELETE /v1/tokens/:id", { id })}
                  >
                    <Exact text={principal} /> loses its use at once, and every sign-in that came from it. Their runs go
                    on.
                  </Confirmed>
                ),
              }}
            />
          )
        }
      </Loaded>
      {isMaking && <NewToken onClose={() => setMaking(false)} />}
    </Section>
  );
}

function NewToken({ onClose }: { onClose(): void }): ReactNode {
  const [request, setRequest] = useState<Json | undefined>({ role: "user" });
  const make = useChange(() => api.call("POST /v1/tokens", request as InputOf<"POST /v1/tokens">));
  return (
    <Dialog title="A new token" verb={make.data ? undefined : "Make it"} change={make} onClose={onClose}>
      {make.data ? (
        <>
          <p>Copy it now. It cannot be shown again.</p>
          <Copyable text={make.data.token} what="the token" />
        </>
      ) : (
        <Fields schema={REQUEST} value={request} onChange={setRequest} />
      )}
    </Dialog>
  );
}
