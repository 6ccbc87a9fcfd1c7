import 'reflect-metadata';
import type { Server } from 'node:http';
import type { INestApplication } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { DocumentBuilder, type OpenAPIObject, SwaggerModule } from '@nestjs/swagger';
import { AppModule } from './app.module.js';
import { ROOT_ROUTES } from './platform/config/read-settings.js';
import type { Settings } from './platform/config/settings.js';
import { readBody } from './platform/http/body.js';
import { cors } from './platform/http/cors.js';
import { HttpAdapter } from './platform/http/http-adapter.js';
import { tracing } from './platform/http/tracing.js';
import { type Logger, nestLogger } from './platform/telemetry/logger.js';
import { VERSION } from './platform/version.js';
import { RunnerSocketAdapter } from './runners/sockets/socket-adapter.js';

export type App = INestApplication<Server>;

/** Assembles the service. A `preview` has its routes, but opens no store and builds no provider. */
export async function createApp(settings: Settings, logger: Logger, preview = false): Promise<App> {
  const app = await NestFactory.create<App>(AppModule.for(settings, logger), new HttpAdapter(), {
    preview,
    logger: nestLogger(logger),
    abortOnError: false,
    bodyParser: false,
  });
  app.use(tracing(settings.http, logger), cors(settings.http), readBody);
  app.useWebSocketAdapter(new RunnerSocketAdapter(app));
  app.setGlobalPrefix(settings.http.basePath, { exclude: ROOT_ROUTES.flatMap((route) => [route, `${route}/*rest`]) });
  return app;
}

export function describeApi(app: App): OpenAPIObject {
  const outline = new DocumentBuilder()
    .setTitle('Foyer')
    .setDescription(
      "The backend between a company's web pages and its AI agent. " +
        'Unknown fields and query parameters are ignored, except that the audit search and export refuse an unknown parameter.',
    )
    .setVersion(VERSION)
    .addBearerAuth({ type: 'http', bearerFormat: 'opaque', description: 'The token from `/session`.' }, 'visitor')
    .addApiKey(
      {
        type: 'apiKey',
        in: 'header',
        name: 'X-Foyer-Token',
        description: 'The same token, behind a proxy that overwrites `Authorization`.',
      },
      'visitorHeader',
    )
    .addBearerAuth({ type: 'http', bearerFormat: 'opaque', description: 'One of `FOYER_ADMIN_TOKENS`.' }, 'admin')
    .build();
  return SwaggerModule.createDocument(app, outline, {
    operationIdFactory: (controller, method) => `${controller.replace(/Controller$/, '')}_${method}`,
  });
}

export function serveApiDocs(app: App): void {
  let document: OpenAPIObject | undefined;
  SwaggerModule.setup('docs', app, () => (document ??= describeApi(app)), {
    jsonDocumentUrl: 'openapi.json',
    raw: ['json'],
    customSiteTitle: 'Foyer API',
    customCss: '.swagger-ui .topbar { display: none }',
    swaggerOptions: { validatorUrl: null },
  });
}
