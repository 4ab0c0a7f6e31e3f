import { Activity, Inbox, Rocket, Settings, ShieldCheck, Workflow } from "lucide-react";
import type { ReactNode } from "react";
import { Link, useLocation } from "wouter";
import { useMe } from "../api.ts";
import { useWaits } from "../inbox/waits.ts";
import mark from "../mark.svg";
import { Exact } from "../parts/exact.tsx";

export function Navigation(): ReactNode {
  const [path] = useLocation();
  const me = useMe();
  const { data } = useWaits();
  const count = data?.items.filter(({ may_decide }) => may_decide).length ?? 0;
  const places = [
    { href: "/", label: "Inbox", Icon: Inbox, count },
    { href: "/runs", label: "Runs", Icon: Activity },
    ...(me.run.length > 0 ? [{ href: "/launch", label: "Launch", Icon: Rocket }] : []),
    ...(me.role === "operator"
      ? [
          { href: "/editor", label: "Editor", Icon: Workflow },
          { href: "/score", label: "Score", Icon: ShieldCheck },
        ]
      : []),
    { href: "/settings", label: "Settings", Icon: Settings },
  ];
  const here = places.findLast(({ href }) => path.startsWith(href));
  return (
    <nav aria-label="Main">
      <title>{`${count > 0 ? `(${count}) ` : ""}${here?.label} · Cordon`}</title>
      <p className="brand">
        <img src={mark} alt="" width={26} height={26} /> Cordon
      </p>
      {places.map((place) => (
        <Link key={place.href} href={place.href} aria-current={place === here ? "page" : undefined}>
          <place.Icon size={18} />
          <span>{place.label}</span>
          {place.count ? <span className="count">{`${place.count}${data?.next ? "+" : ""}`}</span> : null}
        </Link>
      ))}
      <p className="who">
        <Exact text={me.principal} />
        <small>{me.role}</small>
      </p>
    </nav>
  );
}
