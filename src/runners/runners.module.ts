import { Module } from '@nestjs/common';
import { AuditModule } from '../audit/audit.module.js';
import { LimitsModule } from '../limits/limits.module.js';
import { Catalogue } from './catalogue.js';
import { Disclosures } from './disclosures.js';
import { Courier } from './dispatch/courier.js';
import { DispatchTable } from './dispatch/dispatch-table.js';
import { Dispatcher } from './dispatch/dispatcher.js';
import { DispatchesController } from './dispatch/dispatches.controller.js';
import { DispatchesService } from './dispatch/dispatches.service.js';
import { Endings } from './dispatch/endings.js';
import { Routes } from './dispatch/routes.js';
import { Enrolments } from './enrolment/enrolments.js';
import { RunnersController } from './enrolment/runners.controller.js';
import { RunnerGauges } from './runner-gauges.js';
import { Departure } from './sockets/departure.js';
import { Joins } from './sockets/joins.js';
import { Lobby } from './sockets/lobby.js';
import { RunnerGateway } from './sockets/runner.gateway.js';
import { SessionTable } from './sockets/session-table.js';
import { Sessions } from './sockets/sessions.js';
import { Switchboard } from './switchboard.js';
import { Webhook } from './webhook.js';

@Module({
  imports: [AuditModule, LimitsModule],
  controllers: [DispatchesController, RunnersController],
  providers: [
    Catalogue,
    Courier,
    Departure,
    Disclosures,
    Dispatcher,
    DispatchesService,
    DispatchTable,
    Endings,
    Enrolments,
    Joins,
    Lobby,
    Routes,
    RunnerGateway,
    RunnerGauges,
    Sessions,
    SessionTable,
    Switchboard,
    Webhook,
  ],
  exports: [Catalogue, Disclosures, Dispatcher, DispatchTable, Webhook],
})
export class RunnersModule {}
