import { type ReactNode, useEffect } from "react";
import { Link } from "wouter";
import { codeOf } from "../../src/core/errors.ts";
import { isPassing, refresh, useRead } from "../api.ts";
import { Notice } from "../parts/states.tsx";

/** What holds for every page. The page stays as it is meanwhile, so nothing that was typed is lost. */
export function Banners(): ReactNode {
  const { data, failureReason: failure, error } = useRead("GET /v1/stop", {}, { live: true });
  const isSignedOut = codeOf(error) === "unauthenticated";
  const isAway = failure !== null && isPassing(failure);
  useEffect(() => (isAway || isSignedOut ? refresh : undefined), [isAway, isSignedOut]);
  return (
    <div className="banners" role="status">
      {isAway && <Notice tone="ask">The server cannot be reached. Reconnecting…</Notice>}
      {isSignedOut && (
        <Notice tone="bad">
          Your session has ended.{" "}
          <a href={`/auth/sign-in?next=${encodeURIComponent(location.pathname + location.search)}`}>Sign in again</a>
        </Notice>
      )}
      {data?.stopped && (
        <Notice tone="bad">
          Every run is halted. An operator can release them in <Link href="/settings?tab=server">Settings</Link>.
        </Notice>
      )}
    </div>
  );
}
