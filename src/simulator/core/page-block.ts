const PAGE_BLOCK = /^\[\[dewee-page v1\]\]\n(.*?)\n\[\[\/dewee-page\]\]\n*/s;
/** Foyer's offer of runners' actions, or their results. It follows the page block. */
const RUNNER_BLOCK = /^\[\[foyer-actions v1\]\]\n.*?\n\[\[\/foyer-actions\]\]\n*/s;
/** Foyer ends a resumable message with it. */
const NONCE = /\n\n\[\[foyer-turn [\w-]+\]\]$/;

type Label = 'Actions' | 'Tools' | 'Page context';

/** The message without all that a backend adds to it. */
export function typedTextOf(message: string): string {
  return message.replace(NONCE, '').replace(PAGE_BLOCK, '').replace(RUNNER_BLOCK, '');
}

/** Empty when the message has none. */
export function runnerBlockOf(message: string): string {
  return RUNNER_BLOCK.exec(message.replace(PAGE_BLOCK, ''))?.[0] ?? '';
}

/** The rest of the block's line that begins with `label`. */
export function pageBlockLine(message: string, label: Label): string | undefined {
  const lines = PAGE_BLOCK.exec(message)?.[1]?.split('\n');
  return lines?.find((line) => line.startsWith(`${label}: `))?.slice(label.length + 2);
}

/** Adds a line to the message's block, or a block with that line. */
export function withPageBlockLine(message: string, label: Label, value: string): string {
  const lines = [`${label}: ${value}`, PAGE_BLOCK.exec(message)?.[1]].filter(Boolean);
  return ['[[dewee-page v1]]', ...lines, '[[/dewee-page]]', '', message.replace(PAGE_BLOCK, '')].join('\n');
}
