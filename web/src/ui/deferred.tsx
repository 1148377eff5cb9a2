import type { FunctionComponent } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";

/** A component whose module runs only once it is first shown. */
export function deferred<Props extends object>(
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
