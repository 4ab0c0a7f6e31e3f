import type { LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { Exact } from "./exact.tsx";

interface TileProps {
  href: string;
  Icon: LucideIcon;
  name: string;
  about: string;
}

export function Tile({ href, Icon, name, about }: TileProps): ReactNode {
  return (
    <Link className="card" href={href}>
      <strong className="row">
        <Icon size={18} /> {name}
      </strong>
      <small>
        <Exact lines text={about} />
      </small>
    </Link>
  );
}
