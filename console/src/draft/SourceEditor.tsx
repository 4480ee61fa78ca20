import {
  defaultKeymap,
  history,
  historyKeymap,
  indentLess,
  indentMore,
} from "@codemirror/commands";
import { javascript } from "@codemirror/lang-javascript";
import { yaml } from "@codemirror/lang-yaml";
import { bracketMatching, syntaxHighlighting } from "@codemirror/language";
import { lintGutter, setDiagnostics } from "@codemirror/lint";
import { EditorState, Transaction } from "@codemirror/state";
import { EditorView, highlightSpecialChars, keymap, lineNumbers } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";
import { diffLines } from "diff";
import { useEffect, useRef, useState } from "react";
import { type Fault, useStore } from "./hooks";

interface Props {
  path: string;
  faults: Fault[];
  isReadOnly: boolean;
  line?: number;
}

function language(path: string) {
  if (/\.ya?ml$/.test(path)) return yaml();
  return /\.(m?js|json)$/.test(path) ? javascript() : EditorView.lineWrapping;
}

/** By line, so that the cursor and the undo history keep their places. */
function changesBetween(before: string, after: string) {
  let from = 0;
  return diffLines(before, after).flatMap(({ added, removed, value }) => {
    const change = added ? { from, insert: value } : { from, to: from + value.length };
    if (!added) from += value.length;
    return added || removed ? change : [];
  });
}

/** Edits a file that is open in the store. */
export default function SourceEditor({ path, faults, isReadOnly, line }: Props) {
  const store = useStore();
  const text = store.text(path) ?? "";
  const parent = useRef<HTMLDivElement>(null);
  const [view, setView] = useState<EditorView>();

  useEffect(() => {
    const made = new EditorView({
      parent: parent.current as HTMLElement,
      doc: store.text(path) ?? "",
      extensions: [
        [lineNumbers(), lintGutter(), history(), bracketMatching(), highlightSpecialChars()],
        [language(path), syntaxHighlighting(classHighlighter)],
        // Escape and then Tab leaves the editor.
        keymap.of([
          ...defaultKeymap,
          ...historyKeymap,
          { key: "Tab", run: indentMore, shift: indentLess },
        ]),
        EditorState.readOnly.of(isReadOnly),
        EditorView.contentAttributes.of({ "aria-label": `Source of ${path}` }),
        EditorView.updateListener.of(({ transactions, state }) => {
          if (transactions.some((each) => each.docChanged && !each.isUserEvent("elsewhere"))) {
            store.edit({ [path]: state.doc.toString() }, path);
          }
        }),
      ],
    });
    setView(made);
    return () => made.destroy();
  }, [store, path, isReadOnly]);

  useEffect(() => {
    if (!view || view.state.doc.eq(view.state.toText(text))) return;
    view.dispatch({
      changes: changesBetween(view.state.doc.toString(), text),
      userEvent: "elsewhere",
      // Undo here must not take back what was changed elsewhere.
      annotations: Transaction.addToHistory.of(false),
    });
  }, [view, text]);

  useEffect(() => {
    if (!view) return;
    const { doc } = view.state;
    const marks = faults
      .filter((fault) => fault.file === path && fault.line <= doc.lines)
      .map(({ line, column, severity, message }) => {
        const { from, to } = doc.line(line);
        return { from: Math.min(from + column - 1, to), to, severity, message };
      });
    view.dispatch(setDiagnostics(view.state, marks));
  }, [view, faults, path]);

  useEffect(() => {
    if (!view || !line || line < 1 || line > view.state.doc.lines) return;
    const anchor = view.state.doc.line(line).from;
    view.dispatch({
      selection: { anchor },
      effects: EditorView.scrollIntoView(anchor, { y: "center" }),
    });
    view.focus();
  }, [view, line]);

  return <div className="source" ref={parent} />;
}
