import { type FunctionComponent, render, type VNode } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { Board } from "./board/Board";
import { useConnection, useData } from "./live";
import type { Overview } from "./model";
import { RunList } from "./run/RunList";
import { Sidebar } from "./ui/Sidebar";
import { Toast } from "./ui/toast";

/** A component whose module runs only once it is first shown. */
function deferred<Props extends object>(
  load: () => Promise<FunctionComponent<Props>>,
): FunctionComponent<Props> {
  return (props) => {
    const [Loaded, setLoaded] = useState<FunctionComponent<Props>>();
    useLayoutEffect(() => {
      load().then((component) => setLoaded(() => component));
    }, []);
    return Loaded ? <Loaded {...props} /> : null;
  };
}

// Their Markdown, highlighting and graph libraries take longer to start than the board to draw.
const RunView = deferred(async () => (await import("./run/RunView")).RunView);
const TicketView = deferred(async () => (await import("./ticket/TicketView")).TicketView);

function useAddress(): string {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => addEventListener("hashchange", () => setHash(location.hash)), []);
  return hash;
}

function App(): VNode {
  const address = useAddress();
  const connected = useConnection();
  const overview = useData<Overview>("overview");
  const [, section, key] = /^#\/(\w+)(?:\/([\w-]+))?/.exec(address) ?? [];

  function page(): VNode {
    if (section === "tickets" && key) return <TicketView ticketKey={key} />;
    if (section === "runs") return key ? <RunView runKey={key} /> : <RunList overview={overview} />;
    return <Board runs={overview.data?.runs ?? []} run={key} />;
  }

  return (
    <div class="app">
      <Sidebar overview={overview.data} section={section} current={key} />
      <main key={address}>
        {!connected && (
          <p class="inline banner bad" role="alert">
            Not connected. If the server was restarted, open the new address that it printed.
          </p>
        )}
        {page()}
      </main>
      <Toast />
    </div>
  );
}

render(<App />, document.body);
