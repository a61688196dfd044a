import { type Completion, acceptCompletion, autocompletion, closeBrackets, closeBracketsKeymap, closeCompletion, ifNotIn, selectedCompletion } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { sql } from "@codemirror/lang-sql";
import { bracketMatching, syntaxHighlighting } from "@codemirror/language";
import { setDiagnostics } from "@codemirror/lint";
import { Prec } from "@codemirror/state";
import { EditorView, keymap, lineNumbers, placeholder } from "@codemirror/view";
import { classHighlighter } from "@lezer/highlight";
import type { Problem, Relation } from "./api";
import { dialect, quote } from "./dialect";

/** Submission is SQL from the editor. */
export interface Submission {
  sql: string;
  /** underline marks where in it a problem lies, unless the text has changed since. */
  underline(problem: Problem): void;
}

export interface EditorOptions {
  text: string;
  relations(): Relation[];
  onRun(): void;
  onChange(text: string): void;
}

/** Editor is the box in which SQL is written. Tab leaves it, unless it accepts a completion. */
export class Editor {
  private readonly view: EditorView;

  constructor(parent: HTMLElement, options: EditorOptions) {
    const run = () => (options.onRun(), true);
    const names = ifNotIn(["String", "LineComment", "BlockComment", "QuotedIdentifier"], (context) => {
      const word = context.matchBefore(/[\p{L}\p{N}_]+/u);
      if (!word && !context.explicit) return null;
      return { from: word?.from ?? context.pos, options: completions(options.relations(), context.state.doc.toString()) };
    });
    this.view = new EditorView({
      parent,
      doc: options.text,
      extensions: [
        Prec.highest(keymap.of([{ key: "Mod-Enter", run }, { key: "Ctrl-Enter", run }, { key: "Tab", run: acceptCompletion }, { key: "Enter", run: dropNeedlessCompletion }])),
        keymap.of([...closeBracketsKeymap, ...defaultKeymap, ...historyKeymap]),
        sql({ dialect, upperCaseKeywords: true }),
        dialect.language.data.of({ autocomplete: names }),
        autocompletion({ icons: false }),
        syntaxHighlighting(classHighlighter),
        lineNumbers(),
        history(),
        bracketMatching(),
        closeBrackets(),
        placeholder("SELECT … EMIT CHANGES;"),
        EditorView.lineWrapping,
        EditorView.contentAttributes.of({ "aria-label": "SQL" }),
        EditorView.updateListener.of((update) => update.docChanged && options.onChange(update.state.doc.toString())),
      ],
    });
  }

  /** replace changes all the text, which the user can undo. */
  replace(text: string): void {
    this.view.dispatch({ changes: { from: 0, to: this.view.state.doc.length, insert: text }, selection: { anchor: 0 } });
  }

  /** submit gives the selection or, if there is none, all the text. */
  submit(): Submission {
    const { view } = this;
    const { doc, selection } = view.state;
    const { from, to } = selection.main.empty ? { from: 0, to: doc.length } : selection.main;
    const sql = doc.sliceString(from, to);
    closeCompletion(view);
    view.dispatch(setDiagnostics(view.state, []));
    const underline = ({ position, message }: Problem) => {
      if (!position || view.state.doc !== doc) return;
      // The server counts characters, and the editor UTF-16 units. An error at the end marks the last of them.
      const at = from + Math.min([...sql].slice(0, position - 1).join("").length, sql.trimEnd().length - 1);
      const word = view.state.wordAt(at + 1);
      view.dispatch(setDiagnostics(view.state, [{ from: at, to: word?.to ?? at + 1, severity: "error", message }]));
    };
    return { sql, underline };
  }
}

/** dropNeedlessCompletion lets Enter start a line after a word that is already whole. */
function dropNeedlessCompletion(view: EditorView): boolean {
  const word = view.state.wordAt(view.state.selection.main.head);
  if (word && view.state.sliceDoc(word.from, word.to).toLowerCase() === selectedCompletion(view.state)?.label.toLowerCase()) closeCompletion(view);
  return false;
}

/** completions lists every relation, and the columns of those that the text names, or of all while it names none. */
function completions(relations: Relation[], text: string): Completion[] {
  const folded = text.toLowerCase();
  const named = relations.filter((r) => folded.includes(r.name.toLowerCase()));
  const columns = new Map((named.length > 0 ? named : relations).flatMap((r) => r.columns.map((c) => [c.name, c.type])));
  return [
    ...relations.map((r) => ({ label: r.name, apply: quote(r.name), detail: r.kind, boost: 1 })),
    ...[...columns].map(([name, type]) => ({ label: name, apply: quote(name), detail: type, boost: 2 })),
  ];
}
