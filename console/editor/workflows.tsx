import { Workflow } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Link, useLocation } from "wouter";
import { useRead } from "../api.ts";
import { Exact } from "../parts/exact.tsx";
import { Empty, Loaded } from "../parts/states.tsx";

export default function Workflows(): ReactNode {
  const [[name, setName], [, navigate]] = [useState(""), useLocation()];
  return (
    <div className="page stack">
      <header className="row">
        <h1 className="grow">Editor</h1>
        <form
          className="row"
          onSubmit={(event) => {
            event.preventDefault();
            navigate(`/editor/${name}`);
          }}
        >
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
        </form>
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
                <Link key={name} className="card" href={`/editor/${name}`}>
                  <strong className="row">
                    <Workflow size={18} /> {name}
                  </strong>
                  <small>
                    <Exact lines text={description || "Edit this workflow."} />
                  </small>
                </Link>
              ))}
            </div>
          )
        }
      </Loaded>
    </div>
  );
}
