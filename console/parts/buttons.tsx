import { type LucideIcon, X } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { Exact } from "./exact.tsx";

interface IconButtonProps extends ComponentProps<"button"> {
  Icon: LucideIcon;
  /** What a screen reader says in place of the icon. */
  label: string;
  size?: number;
}

export function IconButton({ Icon, label, size = 16, ...rest }: IconButtonProps): ReactNode {
  return (
    <button type="button" className="icon" aria-label={label} {...rest}>
      <Icon size={size} />
    </button>
  );
}

interface ChipProps {
  text: string;
  removeLabel: string;
  onRemove(): void;
}

export function Chip({ text, removeLabel, onRemove }: ChipProps): ReactNode {
  return (
    <span className="chip">
      <Exact text={text} />
      <IconButton Icon={X} size={14} label={removeLabel} onClick={onRemove} />
    </span>
  );
}

interface SegmentsProps<Name> {
  label: string;
  names: readonly Name[];
  chosen: Name;
  onChoose(name: Name): void;
}

/** A row of buttons, of which one is pressed. */
export function Segments<Name extends string>({ label, names, chosen, onChoose }: SegmentsProps<Name>): ReactNode {
  return (
    <fieldset className="segments" aria-label={label}>
      {names.map((name) => (
        <button type="button" key={name} aria-pressed={name === chosen} onClick={() => onChoose(name)}>
          {name}
        </button>
      ))}
    </fieldset>
  );
}
