import { Workflow } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useLocation } from "wouter";
import { useRead } from "../api.ts";
import { Form } from "../parts/form.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { Tile } from "../parts/tile.tsx";

export default function Workflows(): ReactNode {
  const [name, setName] = useState("");
  const [, navigate] = useLocation();
  return (
    <div className="page stack">
      <header className="row">
        <h1 className="grow">Editor</h1>
        <Form className="row" onSubmit={() => navigate(`/editor/${name}`)}>
          <input
            required
            aria-label="The name of a new workflow"
            placeholder="Name"
            pattern="[A-Za-z][\w\-]{0,63}"
            title="A letter, then letters, digits, _ and -"
            value={name}
            onChange={({ target }) => setName(target.value)}
          />
          <button type="submit" className="primary">
            New workflow
          </button>
        </Form>
      </header>
      <Loaded query={useRead("GET /v1/palette", {})}>
        {({ workflows }) =>
          workflows.length === 0 ? (
            <Empty Icon={Workflow} title="There are no workflows yet">
              Name one to begin. Its steps are fixed before anything is read, so it can run unattended.
            </Empty>
          ) : (
            <div className="tiles">
              {workflows.map(({ name, description }) => (
                <Tile
                  key={name}
                  href={`/editor/${name}`}
                  Icon={Workflow}
                  name={name}
                  about={description || "Edit this workflow."}
                />
              ))}
            </div>
          )
        }
      </Loaded>
    </div>
  );
}
