// Small pieces that several views share.
import type { ComponentChildren } from "preact";
import type { Problem } from "./api";

const icons = {
  run: "M4.5 2.8v10.4L13 8z",
  stop: "M3.5 3.5h9v9h-9z",
  pause: "M5.5 3v10M10.5 3v10",
  stream: "M2 5c2-2 4 2 6 0s4 2 6 0M2 11c2-2 4 2 6 0s4 2 6 0",
  table: "M2.5 3h11v10h-11zM2.5 6.5h11M6.5 6.5V13",
  view: "M1.5 8C4.5 2.7 11.5 2.7 14.5 8c-3 5.3-10 5.3-13 0zM8 7.5v1",
  theme: "M13.5 9.6A5.8 5.8 0 0 1 6.4 2.5a5.8 5.8 0 1 0 7.1 7.1z",
  close: "m4 4 8 8M12 4l-8 8",
  previous: "M10 3.5 5.5 8l4.5 4.5",
  next: "M6 3.5 10.5 8 6 12.5",
};

export function Icon({ name }: { name: keyof typeof icons }) {
  return (
    <svg class={`icon ${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={icons[name]} />
    </svg>
  );
}

export function KindIcon({ kind }: { kind: string }) {
  return <Icon name={kind === "stream" || kind === "table" ? kind : "view"} />;
}

export function State({ state }: { state: string }) {
  return <span class={`state ${state}`}>{state}</span>;
}

export function Failure({ problem }: { problem: Problem }) {
  return (
    <div class="message error" role="alert">
      <p>
        <strong>{problem.message}</strong>
        {problem.code && <code>{problem.code}</code>}
      </p>
      {problem.detail && <p>{problem.detail}</p>}
      {problem.hint && <p>{problem.hint}</p>}
    </div>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <strong>{title}</strong>
      {children && <p>{children}</p>}
    </div>
  );
}

export const queryLink = (name: string) => `#queries?${new URLSearchParams({ name })}`;
