import type { VNode } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import type { ChatStore } from '../../browser/index.js';
import { Icon } from './icons.js';
import { Panel } from './panel.js';
import { type Widget, WidgetContext } from './widget.js';

/** The same condition as in styles/frame.css. */
const FULL_SCREEN = '(max-width: 540px), (max-height: 480px)';

/** There is no store until the chat is first opened. */
export function App({ widget, opened, store }: { widget: Widget; opened: boolean; store?: ChatStore }): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const launcher = useRef<HTMLButtonElement>(null);
  const hadFocus = dialog.current?.matches(':focus-within');

  useLayoutEffect(() => {
    if (opened && dialog.current) return show(dialog.current);
    // Closing has returned the focus to the page's own button, if one opened the chat.
    if (hadFocus && !document.querySelector(':focus:not(foyer-chat)')) launcher.current?.focus();
    return undefined;
  }, [opened]);

  return (
    <WidgetContext.Provider value={widget}>
      <button
        ref={launcher}
        class="launcher"
        part="launcher"
        hidden={opened}
        aria-label={widget.texts.open}
        aria-haspopup="dialog"
        onClick={widget.open}
      >
        <Icon name="chat" />
      </button>
      <dialog
        ref={dialog}
        part="panel"
        aria-labelledby="heading"
        onCancel={widget.close}
        // A phone's Back button may close it without asking.
        onClose={({ currentTarget: { open, isConnected } }) => isConnected && !open && widget.close()}
        onKeyDown={({ key, isComposing }) => key === 'Escape' && !isComposing && widget.close()}
      >
        {store && <Panel store={store} opened={opened} />}
      </dialog>
      <div class="annex" />
    </WidgetContext.Provider>
  );
}

/** Beside the page, or in place of it on a small screen. Returns a function that hides it. */
function show(dialog: HTMLDialogElement): () => void {
  const fullScreen = matchMedia(FULL_SCREEN);
  const present = (): void => {
    dialog.close();
    if (fullScreen.matches) dialog.showModal();
    // Setting `open` leaves the focus alone, as a chat that opens with the page must.
    else if (navigator.userActivation.isActive) dialog.show();
    else dialog.open = true;
  };
  // An on-screen keyboard covers part of the window without making it smaller.
  const fit = (): void => {
    if (visualViewport?.scale !== 1) return;
    dialog.style.setProperty('--top', `${visualViewport.offsetTop}px`);
    dialog.style.setProperty('--height', `${visualViewport.height}px`);
  };

  const shown = new AbortController();
  fullScreen.addEventListener('change', present, shown);
  for (const change of ['resize', 'scroll']) visualViewport?.addEventListener(change, fit, shown);
  fit();
  present();
  return () => {
    shown.abort();
    dialog.close();
  };
}
