import { useLayoutEffect, useState } from 'preact/hooks';
import type { ChatState, ChatStore } from '../../browser/index.js';

const REDRAW_MS = 16;

/**
 * The store's state, about once a frame however fast the deltas come. On a timer, since an animation frame would put
 * the parsing of an answer and its layout in one long task.
 */
export function useChatState(store: ChatStore): ChatState {
  const [state, setState] = useState(store.getSnapshot);
  useLayoutEffect(() => {
    let timer = 0;
    const unsubscribe = store.subscribe(() => {
      timer ||= setTimeout(() => {
        timer = 0;
        setState(store.getSnapshot());
      }, REDRAW_MS);
    });
    return () => {
      unsubscribe();
      clearTimeout(timer);
    };
  }, [store]);
  return state;
}

export function isAnswering({ status }: ChatState): boolean {
  return !['idle', 'loading', 'failed', 'ready'].includes(status);
}
