import { Check, Copy as CopyIcon } from "lucide-react";
import { type ReactNode, useRef, useState } from "react";
import { Value } from "./exact.tsx";

export function Copyable({ text, what }: { text: string; what: string }): ReactNode {
  const [copied, setCopied] = useState<string>();
  const box = useRef<HTMLDivElement>(null);
  const select = (): void => getSelection()?.selectAllChildren(box.current?.firstChild as Node);
  return (
    <div className="copyable" ref={box}>
      <Value value={text.trimEnd()} />
      <button
        type="button"
        aria-label={`Copy ${what}`}
        onClick={() => navigator.clipboard.writeText(text).then(() => setCopied(text), select)}
      >
        {copied === text ? <Check size={15} /> : <CopyIcon size={15} />} {copied === text ? "Copied" : "Copy"}
      </button>
    </div>
  );
}
