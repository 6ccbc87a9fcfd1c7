import { fail, failedCall, type Finding, ok, skip } from '../../platform/finding.js';
import { routeFetchTo } from '../proxies.js';

const TIMEOUT_MS = 15_000;
/** A third of the pause that the probe makes. */
const LEAST_PAUSE_MS = 1000;

const UNBUFFER =
  'Turn off response buffering and compression for the whole base path, in every proxy and CDN. ' +
  'In nginx: proxy_buffering off, and no text/event-stream in gzip_types.';
const ROUTE_IT = "Check --url, and that the proxy passes everything under the chat's base path to Foyer.";

/** The probe pauses between its two frames, so they arrive together only if something held the first back. */
export async function checkStream(url: string | undefined, basePath: string): Promise<Finding[]> {
  if (!url) return [skip("To see whether a proxy buffers streams, give Foyer's public address in --url.")];
  const probe = `${url}${new URL(url).pathname === '/' ? basePath : ''}/chat/probe`;
  try {
    await routeFetchTo(probe);
    // Like a browser, `fetch` accepts a compressed answer, which is one way to be buffered.
    const response = await fetch(probe, {
      method: 'POST',
      redirect: 'manual',
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const isStream = response.ok && response.headers.get('content-type')?.startsWith('text/event-stream');
    if (!isStream) return [fail(`${probe} answered ${response.status}, and not with Foyer's stream.`, ROUTE_IT)];
    if ((await msFromFirstByteToEnd(response)) > LEAST_PAUSE_MS) return [ok('A stream arrives as it is written.')];
    return [fail('A proxy buffers streams, so visitors see nothing until an answer is complete.', UNBUFFER)];
  } catch (error) {
    return [failedCall(`Cannot reach ${probe}`, error, ROUTE_IT)];
  }
}

async function msFromFirstByteToEnd({ body }: Response): Promise<number> {
  let first: number | undefined;
  await body?.pipeTo(new WritableStream({ write: () => void (first ??= performance.now()) }));
  return first === undefined ? 0 : performance.now() - first;
}
