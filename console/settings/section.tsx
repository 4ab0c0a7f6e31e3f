import type { ReactNode } from "react";

interface SectionProps {
  title: string;
  about?: ReactNode;
  action?: ReactNode;
  children?: ReactNode;
}

export function Section({ title, about, action, children }: SectionProps): ReactNode {
  return (
    <section className="card stack">
      <header className="row">
        <div className="grow">
          <h2>{title}</h2>
          {about && <small>{about}</small>}
        </div>
        {action}
      </header>
      {children}
    </section>
  );
}
