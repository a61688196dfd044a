import { render } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Relation } from "./api";
import { quote } from "./dialect";
import { GraphView } from "./graph";
import { useOverview } from "./overview";
import { Empty, Icon } from "./parts";
import { isLoggedOut } from "./poll";
import { QueriesView } from "./queries";
import { Workbench, type WorkbenchHandle } from "./workbench";

const views = { editor: "Editor", graph: "Graph", queries: "Queries" };

function useRoute(): { view: string; name: string | null } {
  const [hash, setHash] = useState(location.hash);
  useLayoutEffect(() => addEventListener("hashchange", () => setHash(location.hash)), []);
  const [view = "", search] = hash.slice(1).split("?");
  return { view: Object.hasOwn(views, view) ? view : "editor", name: new URLSearchParams(search).get("name") };
}

/** useTheme follows the system until the user chooses. */
function useTheme(): [string, () => void] {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const current = () => localStorage.getItem("theme") ?? (system.matches ? "dark" : "light");
  const [theme, setTheme] = useState(current);
  useEffect(() => system.addEventListener("change", () => setTheme(current())), []);
  useLayoutEffect(() => void (document.documentElement.style.colorScheme = theme), [theme]);
  const toggle = () => {
    localStorage.setItem("theme", theme === "dark" ? "light" : "dark");
    setTheme(current());
  };
  return [theme, toggle];
}

function Console() {
  const { view, name } = useRoute();
  const [theme, toggleTheme] = useTheme();
  const { value: overview, problem } = useOverview();
  const workbench = useRef<WorkbenchHandle>(null);
  const follow = (relation: Relation) => {
    location.hash = "editor";
    workbench.current?.run(`SELECT * FROM ${quote(relation.name)} EMIT CHANGES;`);
  };
  return (
    <>
      <header class="top">
        <span class="brand">
          <img src="console/icon.svg" alt="" />
          <span>Chronos</span>
        </span>
        <nav aria-label="Views">
          {Object.entries(views).map(([id, title]) => (
            <a href={`#${id}`} aria-current={id === view ? "page" : undefined}>
              {title}
            </a>
          ))}
        </nav>
        {overview && <span class={`user state ${problem ? "failed" : "running"}`}>{overview.session.user}</span>}
        <button class="plain" onClick={toggleTheme} aria-label={`Use the ${theme === "dark" ? "light" : "dark"} theme`} title="Light or dark">
          <Icon name="theme" />
        </button>
      </header>
      {problem && (
        <div class="banner" role="alert">
          <strong>{isLoggedOut(problem) ? "You are logged out." : "No contact with the server."}</strong>
          {isLoggedOut(problem) ? <a href=".">Log in again</a> : `Trying again. What you see is out of date${problem.code ? `: ${problem.message}` : ""}.`}
        </div>
      )}
      <main class={problem ? "stale" : undefined}>
        {overview ? (
          <>
            {/* The editor's query goes on behind the other views. */}
            <Workbench handle={workbench} hidden={view !== "editor"} relations={overview.relations} theme={theme} follow={follow} />
            {view === "graph" && <GraphView overview={overview} follow={follow} />}
            {view === "queries" && <QueriesView overview={overview} name={name} />}
          </>
        ) : (
          <Empty title="Loading…" />
        )}
      </main>
    </>
  );
}

render(<Console />, document.body);
