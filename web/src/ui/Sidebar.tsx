import { SquareKanban, SunMoon, Workflow } from "lucide-preact";
import type { VNode } from "preact";
import type { Overview } from "../model";
import { toneOf } from "./marks";

const RECENT_RUNS = 8;

document.documentElement.style.colorScheme = localStorage.getItem("theme") ?? "";

function switchTheme(): void {
  const { style } = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (style.colorScheme || system) === "dark" ? "light" : "dark";
  style.colorScheme = next === system ? "" : next;
  localStorage.setItem("theme", style.colorScheme);
}

interface Props {
  overview?: Overview;
  section?: string;
  current?: string;
}

export function Sidebar({ overview, section = "board", current }: Props): VNode {
  const here = (holds: boolean): "page" | undefined => (holds ? "page" : undefined);
  return (
    <nav class="sidebar">
      <div class="brand">
        <img src="/assets/icon.svg" alt="deepwork" width="20" height="20" />
        <span class="clip">{overview?.name}</span>
      </div>
      <a href="#/board" aria-current={here(section === "board")}>
        <SquareKanban size={16} /> Board
      </a>
      <a href="#/runs" aria-current={here(section === "runs" && !current)}>
        <Workflow size={16} /> Runs
      </a>
      <div class="recent">
        {!!overview?.runs.length && <h2>Recent runs</h2>}
        {overview?.runs.slice(0, RECENT_RUNS).map((run) => (
          <a
            key={run.key}
            href={`#/runs/${run.key}`}
            aria-current={here(section === "runs" && current === run.key)}
          >
            <span class={`dot ${toneOf(run.state)}`} title={run.state} />
            <span class="clip">{run.title}</span>
          </a>
        ))}
      </div>
      <button type="button" class="ghost" aria-label="Switch theme" onClick={switchTheme}>
        <SunMoon size={16} /> <span class="wide-only">Theme</span>
      </button>
    </nav>
  );
}
