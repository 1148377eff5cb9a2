import { MessageCircleQuestionMark, Plus, Search } from "lucide-preact";
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { request } from "../api";
import type { Lane } from "../lanes";
import { useData } from "../live";
import type { Column, RunSummary } from "../model";
import { TicketForm } from "../ticket/TicketForm";
import { Dialog, Empty, Header, Pending } from "../ui/layout";
import { Lanes } from "./Lanes";

/** How many cards a lane draws at first, and how many each "show more" adds. */
const PAGE = 50;

interface Props {
  runs: RunSummary[];
  /** The run whose items alone are shown. */
  run?: string;
}

export function Board({ runs, run }: Props): VNode {
  const [search, setSearch] = useState("");
  const [limit, setLimit] = useState(PAGE);
  const [adding, setAdding] = useState<Lane>();
  const query = new URLSearchParams({ search, limit: String(limit), ...(run && { run }) });
  const { data: columns, error } = useData<Column[]>(`board?${query}`);
  const searchBox = useRef<HTMLInputElement>(null);
  useShortcut("/", () => searchBox.current?.focus());
  useShortcut("c", () => setAdding("todo"));

  function content(): VNode {
    if (!columns) return <Pending error={error} />;
    if (columns.some((column) => column.total > 0)) {
      return <Lanes columns={columns} onAdd={setAdding} onMore={() => setLimit(limit + PAGE)} />;
    }
    if (search) return <Empty title="No match">No key, title or card holds “{search}”.</Empty>;
    return (
      <Empty title="No tickets yet">
        Add one with <kbd>C</kbd>, or have them planned with <code>deepwork run "your goal"</code>.
      </Empty>
    );
  }

  return (
    <>
      <Header title="Board" up={run ? [run, `#/runs/${run}`] : undefined}>
        <label class="search">
          <Search size={14} />
          <input
            ref={searchBox}
            type="search"
            placeholder="Search"
            aria-label="Search"
            onInput={(event) => setSearch(event.currentTarget.value.trim())}
          />
          <kbd class="wide-only">/</kbd>
        </label>
        <button type="button" class="primary" onClick={() => setAdding("todo")}>
          <Plus size={14} /> New ticket
        </button>
      </Header>
      {runs.filter((other) => other.question).map(waitingBanner)}
      {content()}
      {adding && (
        <Dialog title="New ticket" onClose={() => setAdding(undefined)}>
          <TicketForm
            initial={{ parent: run }}
            action="Add ticket"
            save={(fields) =>
              request("POST", "tickets", { parent: run, ...fields, status: adding })
            }
            onDone={() => setAdding(undefined)}
          />
        </Dialog>
      )}
    </>
  );
}

function waitingBanner(run: RunSummary): VNode {
  return (
    <a key={run.key} class="inline banner warn" href={`#/runs/${run.key}`}>
      <MessageCircleQuestionMark size={16} />
      <span class="clip grow">
        {run.key} is waiting for your answer: {run.title}
      </span>
      <strong>Answer</strong>
    </a>
  );
}

/** Runs `action` when `key` is pressed outside a form. */
function useShortcut(key: string, action: () => void): void {
  useEffect(() => {
    const listener = (event: KeyboardEvent): void => {
      const typing = (event.target as Element).closest("input, textarea, select, dialog");
      if (event.key !== key || typing || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      action();
    };
    addEventListener("keydown", listener);
    return () => removeEventListener("keydown", listener);
  }, [key, action]);
}
