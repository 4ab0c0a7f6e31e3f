import { lazy, type ReactNode, Suspense } from "react";
import { Route, Switch, useLocation } from "wouter";
import { Me, useRead } from "../api.ts";
import { Inbox } from "../inbox/inbox.tsx";
import { Empty, Loaded, Loading } from "../parts/states.tsx";
import { Banners } from "./banners.tsx";
import { Boundary } from "./boundary.tsx";
import { Navigation } from "./navigation.tsx";
import "./shell.css";

const Runs = lazy(() => import("../runs/runs.tsx"));
const Run = lazy(() => import("../runs/run.tsx"));
const Catalog = lazy(() => import("../launch/catalog.tsx"));
const Entry = lazy(() => import("../launch/entry.tsx"));
const Workflows = lazy(() => import("../editor/workflows.tsx"));
const Editor = lazy(() => import("../editor/editor.tsx"));
const Score = lazy(() => import("../score/score.tsx"));
const Settings = lazy(() => import("../settings/settings.tsx"));

export function App(): ReactNode {
  const [path] = useLocation();
  return (
    <Loaded query={useRead("GET /v1/me", {})}>
      {(me) => (
        <Me value={me}>
          <a className="skip" href="#main">
            Skip to the content
          </a>
          <Navigation />
          <main id="main">
            <Banners />
            <Boundary key={path.replace(/^\/approvals.*/, "/")}>
              <Suspense fallback={<Loading />}>
                <Switch>
                  <Route path={/^\/(?:approvals\/(?<id>[^/]+))?$/}>{({ id }) => <Inbox chosen={id} />}</Route>
                  <Route path="/runs" component={Runs} />
                  <Route path="/runs/:id">{({ id }) => <Run id={id} />}</Route>
                  <Route path="/launch" component={Catalog} />
                  <Route path="/launch/:name">{({ name }) => <Entry name={name} />}</Route>
                  {me.role !== "operator" && (
                    <Route path="/editor/*?">
                      <Empty title="Only an operator has the editor" />
                    </Route>
                  )}
                  <Route path="/editor" component={Workflows} />
                  <Route path="/editor/:name">{({ name }) => <Editor name={name} />}</Route>
                  <Route path="/score">
                    {me.role === "operator" ? <Score /> : <Empty title="Only an operator has the score" />}
                  </Route>
                  <Route path="/settings" component={Settings} />
                  <Empty title="There is no such page" />
                </Switch>
              </Suspense>
            </Boundary>
          </main>
        </Me>
      )}
    </Loaded>
  );
}
