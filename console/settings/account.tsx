import { type ReactNode, useState } from "react";
import { api, useMe, useRead } from "../api.ts";
import { Badge } from "../parts/badge.tsx";
import { Segments } from "../parts/buttons.tsx";
import { Confirmed } from "../parts/dialog.tsx";
import { Exact } from "../parts/exact.tsx";
import { When } from "../parts/format.tsx";
import { Loaded } from "../parts/states.tsx";
import { Table } from "../parts/table.tsx";
import { chooseTheme, chosenTheme, THEMES } from "../shell/theme.ts";
import { Section } from "./section.tsx";

export function Account(): ReactNode {
  const me = useMe();
  const [theme, setTheme] = useState(chosenTheme);
  const signOut = (
    <form method="post" action="/auth/sign-out">
      <button type="submit">Sign out</button>
    </form>
  );
  const themes = (
    <Segments label="Theme" names={THEMES} chosen={theme} onChoose={(next) => setTheme(chooseTheme(next))} />
  );
  const confirmDevice = (
    <a className="button" href="/device">
      Sign a device in
    </a>
  );
  return (
    <>
      <Section title="You" about={<Exact text={`${me.principal}, with the role ${me.role}`} />} action={signOut} />
      <Section title="Appearance" action={themes} />
      <Section title="Sign-ins" about="Browsers, and terminals that have run cordon login." action={confirmDevice}>
        <Loaded query={useRead("GET /v1/sessions", {}, { live: true })}>
          {(sessions) => (
            <Table
              rows={sessions}
              keyOf={({ id }) => id}
              columns={{
                principal: ({ principal }) => <Exact text={principal} />,
                kind: ({ id, kind }) => (id === me.via ? <Badge tone="good">this browser</Badge> : kind),
                began: ({ created_at }) => <When time={created_at} />,
                ends: ({ expires_at }) => <When time={expires_at} />,
                actions: ({ id }) => (
                  <Confirmed
                    verb="End"
                    title="End this sign-in?"
                    act={() => api.call("DELETE /v1/sessions/:id", { id })}
                  >
                    It loses its access at once, and so does every device that was signed in from it.
                  </Confirmed>
                ),
              }}
            />
          )}
        </Loaded>
      </Section>
    </>
  );
}
