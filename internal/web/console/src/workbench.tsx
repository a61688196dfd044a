// The editor's view: relations, SQL and its result.
import type { Ref } from "preact";
import { useImperativeHandle, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Relation } from "./api";
import { example } from "./dialect";
import { Editor } from "./editor";
import { Output } from "./output";
import { Icon, KindIcon } from "./parts";
import { Run } from "./run";

export interface WorkbenchHandle {
  /** run puts SQL in the editor and runs it. */
  run(sql: string): void;
}

interface Props {
  handle: Ref<WorkbenchHandle>;
  hidden: boolean;
  relations: Relation[];
  theme: string;
  follow(relation: Relation): void;
}

const runKeys = navigator.userAgent.includes("Mac") ? "⌘ Enter" : "Ctrl Enter";

export function Workbench({ handle, hidden, relations, theme, follow }: Props) {
  const box = useRef<HTMLDivElement>(null);
  const editor = useRef<Editor | undefined>(undefined);
  const run = useRef<Run | undefined>(undefined);
  const known = useRef(relations);
  known.current = relations;
  const [, setDrawn] = useState(0);
  const redraw = () => setDrawn((n) => n + 1);

  const start = () => {
    run.current?.stop();
    run.current = new Run(editor.current!.submit(), redraw);
    redraw();
  };
  useLayoutEffect(() => {
    editor.current = new Editor(box.current!, {
      text: sessionStorage.getItem("draft") || example(relations),
      relations: () => known.current,
      onRun: start,
      onChange: (text) => sessionStorage.setItem("draft", text),
    });
  }, []);
  useImperativeHandle(handle, () => ({
    run(sql) {
      editor.current!.replace(sql);
      start();
    },
  }));

  return (
    <div class="split workbench" hidden={hidden}>
      <div class="content">
        <section class="card" aria-label="Editor">
          <div class="editor" ref={box} />
          <div class="toolbar">
            <button id="run" class="primary" onClick={start} title="Run the selection, or everything">
              <Icon name="run" /> Run
            </button>
            <button id="stop" onClick={() => run.current?.stop()} disabled={run.current?.state !== "running"}>
              <Icon name="stop" /> Stop
            </button>
            <kbd>{runKeys}</kbd>
            <button class="plain end" onClick={() => editor.current!.replace(example(relations))}>
              Example
            </button>
          </div>
        </section>
        <Output run={run.current} theme={theme} />
      </div>
      <aside aria-label="Relations">
        <Relations relations={relations} follow={follow} />
        <a class="licences" href="console/licenses.txt" target="_blank">
          Licences
        </a>
      </aside>
    </div>
  );
}

function Relations({ relations, follow }: Pick<Props, "relations" | "follow">) {
  if (relations.length === 0) return <p class="hint">Streams and tables will be listed here.</p>;
  return (
    <>
      {[...new Set(relations.map((r) => r.kind))].sort().map((kind) => (
        <section key={kind}>
          <h2>{kind}s</h2>
          {relations.filter((r) => r.kind === kind).map((r) => (
            <details key={r.name}>
              <summary title={r.name}>
                <KindIcon kind={kind} />
                <span class="name">{r.name}</span>
              </summary>
              <dl>
                {r.columns.map((c) => (
                  <div title={`${c.name} ${c.type}`}>
                    <dt class="name">{c.name}</dt>
                    <dd class="name">{c.type}</dd>
                  </div>
                ))}
              </dl>
              <button onClick={() => follow(r)}>Follow rows</button>
            </details>
          ))}
        </section>
      ))}
    </>
  );
}
