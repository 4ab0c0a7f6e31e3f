import { defaultKeymap, history, historyKeymap, undo } from "@codemirror/commands";
import { yaml } from "@codemirror/lang-yaml";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { setDiagnostics } from "@codemirror/lint";
import { Annotation } from "@codemirror/state";
import { EditorView, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { type ReactNode, type Ref, useEffect, useEffectEvent, useImperativeHandle, useRef } from "react";
import type { Draft } from "../../src/runtime/editor/draft.ts";
import type { Place } from "./findings.tsx";

export interface YamlHandle {
  undo(): void;
  show(place: Place): void;
}

interface YamlPaneProps {
  text: string;
  onChange(text: string): void;
  /** The check of this very text. */
  draft: Draft | undefined;
  ref: Ref<YamlHandle>;
}

const FROM_OUTSIDE = Annotation.define<true>();

const COLOURS = HighlightStyle.define([
  { tag: tags.propertyName, color: "var(--accent)" },
  { tag: tags.comment, color: "var(--muted)", fontStyle: "italic" },
  { tag: [tags.string, tags.labelName], color: "var(--private)" },
]);

const THEME = EditorView.theme({
  "&": { height: "100%", fontSize: "0.8125rem" },
  "&.cm-focused": { outline: "2px solid var(--focus)", outlineOffset: "-2px" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.6" },
  ".cm-content": { caretColor: "var(--text)", padding: "0.75rem 0" },
  ".cm-gutters": { background: "var(--surface)", color: "var(--muted)", border: "none", paddingLeft: "0.25rem" },
  // Its own wavy line is a data: image.
  ".cm-content .cm-lintRange": { backgroundImage: "none", textDecoration: "underline wavy var(--bad)" },
  ".cm-tooltip": { background: "var(--surface)", border: "1px solid var(--line)" },
});

export function YamlPane({ text, onChange, draft, ref }: YamlPaneProps): ReactNode {
  const host = useRef<HTMLDivElement>(null);
  const editor = useRef<EditorView>(null);
  const first = useRef(text);
  const typed = useEffectEvent(onChange);

  useEffect(() => {
    // In a shadow root its styles are adopted. Elsewhere they would be inline, which the page's policy forbids.
    const root = host.current?.shadowRoot ?? (host.current?.attachShadow({ mode: "open" }) as ShadowRoot);
    const listener = EditorView.updateListener.of(({ docChanged, transactions, state }) => {
      if (docChanged && !transactions.some((each) => each.annotation(FROM_OUTSIDE))) typed(state.doc.toString());
    });
    const looks = [THEME, lineNumbers(), highlightSpecialChars(), syntaxHighlighting(COLOURS)];
    const label = EditorView.contentAttributes.of({ "aria-label": "The workflow, as YAML", tabindex: "0" });
    const extensions = [yaml(), history(), keymap.of([...defaultKeymap, ...historyKeymap]), looks, label, listener];
    const view = new EditorView({ root, parent: root, doc: first.current, extensions });
    editor.current = view;
    return () => view.destroy();
  }, []);

  useEffect(() => {
    const view = editor.current as EditorView;
    const old = view.state.doc.toString();
    if (old !== text) view.dispatch({ changes: difference(old, text), annotations: FROM_OUTSIDE.of(true) });
  }, [text]);

  useEffect(() => {
    const view = editor.current as EditorView;
    const found = (draft?.report.problems ?? []).flatMap(({ severity, message }, i) => {
      const place = draft?.places[i];
      return place && place.line <= view.state.doc.lines ? [{ severity, message, ...rangeOf(view, place) }] : [];
    });
    view.dispatch(setDiagnostics(view.state, found));
  }, [draft]);

  useImperativeHandle(ref, () => ({
    undo: () => void undo(editor.current as EditorView),
    show(place) {
      const view = editor.current as EditorView;
      view.dispatch({ selection: { anchor: rangeOf(view, place).from }, scrollIntoView: true });
      view.focus();
    },
  }));
  return <div className="yaml" ref={host} />;
}

function rangeOf({ state: { doc } }: EditorView, { line, column }: Place): { from: number; to: number } {
  const { from, to } = doc.line(Math.min(line, doc.lines));
  return { from: Math.min(from + column - 1, to), to };
}

/** Only what lies between their common start and end is replaced, so that the view stays where it is. */
function difference(old: string, text: string): { from: number; to: number; insert: string } {
  let [from, end] = [0, 0];
  const most = Math.min(old.length, text.length);
  while (from < most && old[from] === text[from]) from++;
  while (end < most - from && old.at(-1 - end) === text.at(-1 - end)) end++;
  return { from, to: old.length - end, insert: text.slice(from, text.length - end) };
}
