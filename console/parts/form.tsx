import type { ReactNode } from "react";

interface FormProps {
  className: string;
  onSubmit(): void;
  children: ReactNode;
}

/** The browser checks its fields, and sends nothing. Unlike a form with an `action`, it keeps what was typed. */
export function Form({ className, onSubmit, children }: FormProps): ReactNode {
  return (
    <form
      className={className}
      onSubmit={(event) => {
        event.preventDefault();
        onSubmit();
      }}
    >
      {children}
    </form>
  );
}
