interface NodeRequest {
  method?: string;
  headers: { upgrade?: string };
}

/**
 * For the `IncomingMessage` option of Node's server, which otherwise hands its `upgrade` listener every request that
 * offers one. Java's client and `curl --http2` offer h2c with ordinary requests, which must still be answered.
 */
// oxlint-disable-next-line typescript/no-explicit-any -- TypeScript allows a mixin no other signature
export function webSocketOnly<Class extends new (...args: any[]) => NodeRequest>(Request: Class): Class {
  return class extends Request {
    declare private offersUpgrade: boolean;

    get upgrade(): boolean {
      return this.offersUpgrade && (this.method === 'CONNECT' || this.headers.upgrade?.toLowerCase() === 'websocket');
    }

    set upgrade(offered: boolean) {
      this.offersUpgrade = offered;
    }
  };
}
