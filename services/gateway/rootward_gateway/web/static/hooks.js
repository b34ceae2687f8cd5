// Loading, acting and following, each with its waiting and its failure.
import { messages } from "./api.js";
import { useEffect, useRef, useState } from "./vendor/libraries.js";

const RETRY_MILLISECONDS = 1500;
const FRAME_MILLISECONDS = 40;
const GONE = ["NOT_FOUND", "PERMISSION_DENIED", "UNAUTHENTICATED"];
export const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

/** Loads again when `inputs` change, after `reload`, and every `every` milliseconds if given. */
export function useLoad(load, inputs, every = 0) {
  const asked = JSON.stringify(inputs);
  const [state, setState] = useState({});
  const [round, setRound] = useState(0);
  const reload = () => setRound((last) => last + 1);
  useEffect(() => {
    let wanted = true;
    Promise.resolve()
      .then(load)
      .then(
        (value) => ({ value }),
        (error) => ({ error }),
      )
      .then((outcome) => {
        if (!wanted) return;
        // What was shown stays through a passing failure, but not once it is deleted or forbidden.
        const stays = !GONE.includes(outcome.error?.code);
        setState((last) => ({
          value: stays && last.asked === asked ? last.value : undefined,
          ...outcome,
          asked,
          round,
        }));
      });
    return () => (wanted = false);
  }, [asked, round]);
  const settled = state.asked === asked && state.round === round;
  useEffect(() => {
    const timer = settled && every && setTimeout(reload, every);
    return () => clearTimeout(timer);
  }, [state, settled, every]);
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

export function useListener(type, listen) {
  const latest = useRef();
  latest.current = listen;
  useEffect(() => {
    const heard = (event) => latest.current(event);
    addEventListener(type, heard);
    return () => removeEventListener(type, heard);
  }, [type]);
}

/**
 * A numbered stream's messages so far. It is taken up again after a lost connection, and, once it
 * has ended, when `round` changes. A hidden tab lets go of it, since a browser has only six
 * connections to a host.
 */
export function useStream(path, { query, round = 0 } = {}) {
  const [state, setState] = useState({ path, items: [] });
  const [hidden, setHidden] = useState(document.hidden);
  const received = useRef({});
  useListener("visibilitychange", () => setHidden(document.hidden));
  useEffect(() => {
    if (!path || hidden) return;
    if (received.current.path !== path) received.current = { path, items: [] };
    const { items } = received.current;
    const leaving = new AbortController();
    let frame;
    function show(more) {
      frame = clearTimeout(frame);
      if (!leaving.signal.aborted) setState({ path, items: [...items], ...more });
    }
    if (state.ended) show();
    (async () => {
      while (!leaving.signal.aborted) {
        try {
          const from = { ...query, after: items.at(-1)?.sequence };
          for await (const item of messages(path, { query: from, signal: leaving.signal })) {
            if (leaving.signal.aborted) return;
            items.push(item);
            frame ??= setTimeout(show, FRAME_MILLISECONDS);
          }
          return show({ ended: true });
        } catch (error) {
          const passing = ["UNAVAILABLE", "RESOURCE_EXHAUSTED"].includes(error.code);
          if (!passing) return show({ error });
          show({ reconnecting: true });
        }
        await pause(RETRY_MILLISECONDS);
        // A stream that has nothing to say would otherwise seem lost for good.
        frame = setTimeout(show, RETRY_MILLISECONDS);
      }
    })();
    return () => leaving.abort();
  }, [path, round, hidden]);
  return state.path === path ? state : { items: [] };
}

/** `value`, once it has stood still for a moment. */
export function useSettled(value, milliseconds = 300) {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), milliseconds);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}

/** The time. While it `ticks`, the caller is drawn again each second. */
export function useNow(ticks = true) {
  const [, setNow] = useState();
  useEffect(() => {
    const timer = ticks && setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, [ticks]);
  return Date.now();
}

/** Whether a media query holds, as the window changes. */
export function useMedia(query) {
  const [holds, setHolds] = useState(matchMedia(query).matches);
  useListener("resize", () => setHolds(matchMedia(query).matches));
  return holds;
}
