// Loading, acting and following, each with its waiting and its failure.
import { messages } from "./api.js";
import { useEffect, useState } from "./vendor/libraries.js";

const RETRY_MILLISECONDS = 1500;
export const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

/** Loads again when `inputs` change, after `reload`, and every `every` milliseconds if given. */
export function useLoad(load, inputs, every = 0) {
  const asked = JSON.stringify(inputs);
  const [state, setState] = useState({});
  const [round, setRound] = useState(0);
  const reload = () => setRound((last) => last + 1);
  useEffect(() => {
    let wanted = true;
    let timer;
    Promise.resolve()
      .then(load)
      .then(
        (value) => ({ value }),
        (error) => ({ error }),
      )
      .then((outcome) => {
        if (!wanted) return;
        // What was shown stays through a passing failure.
        setState((last) => ({
          value: last.asked === asked ? last.value : undefined,
          ...outcome,
          asked,
        }));
        if (every) timer = setTimeout(reload, every);
      });
    return () => {
      wanted = false;
      clearTimeout(timer);
    };
  }, [asked, round]);
  return state.asked === asked ? { ...state, reload } : { loading: true, reload };
}

/** `run` suits `onClick`, and `onSubmit`, where `act` gets the form's fields. */
export function useAction(act) {
  const [state, setState] = useState({});
  async function run(event) {
    event?.preventDefault?.();
    if (state.busy) return;
    const form = event?.type === "submit" ? event.currentTarget : null;
    setState({ busy: true });
    try {
      setState({ value: await act(form ? Object.fromEntries(new FormData(form)) : event, form) });
    } catch (error) {
      setState({ error });
    }
  }
  return { ...state, run };
}

/**
 * A numbered stream's messages so far. It is taken up again after a lost connection, and, once it
 * has ended, for as long as `goesOn` says so of its messages or when `round` changes.
 */
export function useStream(path, { query, goesOn = () => false, round = 0 } = {}) {
  const [state, setState] = useState({ path, items: [] });
  useEffect(() => {
    const leaving = new AbortController();
    const items = state.path === path ? [...state.items] : [];
    const show = (more) => leaving.signal.aborted || setState({ path, items, ...more });
    (async () => {
      while (!leaving.signal.aborted) {
        try {
          const from = { ...query, after: items.at(-1)?.sequence };
          for await (const item of messages(path, { query: from, signal: leaving.signal })) {
            items.push(item);
            show();
          }
          if (!goesOn(items)) return show({ ended: true });
          show();
        } catch (error) {
          const passing = ["UNAVAILABLE", "RESOURCE_EXHAUSTED"].includes(error.code);
          if (!passing) return show({ error });
          show({ reconnecting: true });
        }
        await pause(RETRY_MILLISECONDS);
      }
    })();
    return () => leaving.abort();
  }, [path, round]);
  return state.path === path ? state : { items: [] };
}
