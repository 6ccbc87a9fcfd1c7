import { createServer, IncomingMessage, type Server, type ServerOptions, ServerResponse } from 'node:http';
import { ExpressAdapter } from '@nestjs/platform-express';
import createExpress, { type Express, type RequestHandler } from 'express';
import { webSocketOnly } from '../../protocol/websocket-only.js';

/** Longer than a load balancer keeps an idle connection, so that it never reuses one that we are closing. */
const KEEP_ALIVE_MS = 75_000;
/** Single sign-on cookies are large. */
const MAX_HEADER_BYTES = 64 * 1024;
/** For receiving a request. It does not limit the answer. */
const RECEIVE_TIMEOUT_MS = 30_000;

export class HttpAdapter extends ExpressAdapter {
  private readonly serverOptions: ServerOptions;

  constructor() {
    // The origin check, and any proxy's rules, compare paths letter for letter.
    const express = createExpress().disable('x-powered-by').disable('etag').enable('case sensitive routing');
    super(express);

    // Express swaps the prototype of every request and response, which is most of what it costs.
    // Objects that are born with the right one make the swap a no-op.
    const Request = webSocketOnly(IncomingMessage);
    class Response extends ServerResponse {}
    express.request = Object.setPrototypeOf(Request.prototype, express.request) as Express['request'];
    express.response = Object.setPrototypeOf(Response.prototype, express.response) as Express['response'];
    this.serverOptions = {
      IncomingMessage: Request,
      ServerResponse: Response as typeof ServerResponse,
      keepAliveTimeout: KEEP_ALIVE_MS,
      maxHeaderSize: MAX_HEADER_BYTES,
      requestTimeout: RECEIVE_TIMEOUT_MS,
      connectionsCheckingInterval: 5000,
    };
  }

  /** For every path, not only those under the base path. */
  override setNotFoundHandler(handler: RequestHandler): unknown {
    return super.setNotFoundHandler(handler);
  }

  override initHttpServer(): void {
    this.httpServer = this.createServer();
  }

  /** Any number of servers can share the routes. */
  createServer(): Server {
    return createServer(this.serverOptions, this.getInstance<Express>());
  }
}
