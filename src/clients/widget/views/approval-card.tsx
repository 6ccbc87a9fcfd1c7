import type { VNode } from 'preact';
import type { Approval, ChatStore } from '../../browser/index.js';
import { askingText, titleOf } from '../texts.js';
import { exactName, exactValue } from './exact.js';
import { useWidget } from './widget.js';

type Decider = Pick<ChatStore, 'approve' | 'deny'>;

/** It never takes the focus: a key meant for the composer must not approve anything. */
export function ApprovalCard({ store, approval }: { store: Decider; approval: Approval }): VNode {
  const { texts } = useWidget();
  const { id, name, description, sensitivity, args, bound, decider } = approval;
  const isOwn = decider === 'visitor';
  const entries = Object.entries(args);
  // The second click of a double click would answer the next card.
  const once = (decide: () => unknown) => (click: MouseEvent) => click.detail < 2 && decide();

  return (
    <div class={`card ${sensitivity}`} role="group" aria-labelledby={`asks-${id} action-${id}`}>
      <p id={`asks-${id}`} class="eyebrow">
        {askingText(texts, approval)}
      </p>
      <h3 id={`action-${id}`}>{titleOf(name)}</h3>
      <p>{description}</p>
      {isOwn && entries.length > 0 && (
        <dl dir="ltr">
          {entries.map(([key, value]) => (
            <>
              <dt>{exactName(key)}</dt>
              <dd>{bound.includes(key) ? <i>{texts.boundValue}</i> : exactValue(value)}</dd>
            </>
          ))}
        </dl>
      )}
      {isOwn && (
        <div class="choices">
          <button onClick={once(() => store.deny(id))}>{texts.deny}</button>
          <button class="primary" onClick={once(() => store.approve(id))}>
            {texts.approve}
          </button>
        </div>
      )}
    </div>
  );
}
