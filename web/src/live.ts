// Keeps what is on the screen in step with the board.

import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { messageOf, request, token } from "./api";

const changes = new EventTarget();

/** Has all that is on the screen read again. */
export const reload = (): boolean => changes.dispatchEvent(new Event("change"));

/** Listens to the server while the tab is in view. Returns whether the server can be reached. */
export function useConnection(): boolean {
  const [connected, setConnected] = useState(true);
  useEffect(() => {
    let source: EventSource | undefined;
    // A browser gives one server six connections, which hidden tabs must not use up.
    const follow = (): void => {
      source?.close();
      if (document.hidden) return;
      source = new EventSource(`/api/changes?token=${encodeURIComponent(token)}`);
      source.onopen = () => setConnected(true);
      source.onerror = () => setConnected(false);
      source.onmessage = reload;
    };
    follow();
    document.addEventListener("visibilitychange", follow);
  }, []);
  return connected;
}

export interface Loaded<T> {
  data?: T;
  error?: string;
}

/** Reads `path` now and, if `live`, after each change. What was read stays until there is news. */
export function useData<T>(path: string, live = true): Loaded<T> {
  const [loaded, setLoaded] = useState<Loaded<T>>({});
  // Ahead of the first paint, so that the server works meanwhile.
  useLayoutEffect(() => {
    const gone = new AbortController();
    const load = coalesced(async () => {
      const news = await request<T>("GET", path).then(
        (data) => ({ data, error: undefined }),
        (error) => ({ error: messageOf(error) }),
      );
      if (!gone.signal.aborted) setLoaded((old) => ({ ...old, ...news }));
    });
    load();
    if (live) changes.addEventListener("change", load, { signal: gone.signal });
    return () => gone.abort();
  }, [path, live]);
  return loaded;
}

/** Runs one `job` at a time. However many calls come meanwhile, they cause one more run. */
function coalesced(job: () => Promise<void>): () => void {
  let tail = Promise.resolve();
  let queued = false;
  return () => {
    if (queued) return;
    queued = true;
    tail = tail.then(() => {
      queued = false;
      return job();
    });
  };
}

/** The time, which advances each second while `ticking`. */
export function useNow(ticking: boolean): number {
  const [, redraw] = useState(0);
  useEffect(() => {
    if (!ticking) return;
    const timer = setInterval(() => redraw(Date.now()), 1000);
    return () => clearInterval(timer);
  }, [ticking]);
  return Date.now();
}
