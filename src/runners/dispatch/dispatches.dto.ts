import { ApiProperty, ApiPropertyOptional } from '@nestjs/swagger';
import { IsIn, IsOptional, IsString, Matches, MaxLength } from 'class-validator';
import { ANY_JSON } from '../../platform/http/openapi.js';
import { WholeNumber } from '../../platform/http/whole-number.js';
import { TargetDto } from '../enrolment/runners.dto.js';
import { NAME, NAME_RULE } from '../names.js';
import { type Asker, STATUSES } from './dispatch.js';

const STATES = ['running', ...STATUSES] as const;
export type State = (typeof STATES)[number];

export const DEFAULT_PAGE = 50;
/** In chat an id is a turn's UUID, a round and the agent's own id for the call, with dots between. */
const NOT_FROM_CHAT = /^(?![\da-f-]{36}\.\d+\.)/i;

export class DispatchRequestDto extends TargetDto {
  @ApiProperty({ pattern: NAME.source, description: 'Yours to choose. One id runs at most once.' })
  @Matches(NOT_FROM_CHAT, { message: 'id must not begin with a UUID and a number between dots, as those in chat do' })
  @Matches(NAME, { message: `id must be ${NAME_RULE}` })
  id!: string;

  @ApiPropertyOptional({ ...ANY_JSON, description: "They must fit the capability's schema. `{}` unless given." })
  args?: unknown;
}

export class SettleRequestDto {
  @ApiProperty({ enum: ['ok', 'error'], description: '`ok`: it had its effect. `error`: it did not.' })
  @IsIn(['ok', 'error'])
  status!: 'ok' | 'error';

  @ApiPropertyOptional({ maxLength: 2000, description: 'Becomes the result, or the error. The agent may be told it.' })
  @MaxLength(2000)
  @IsString()
  @IsOptional()
  note?: string;
}

export class DispatchQueryDto {
  @ApiPropertyOptional({ enum: STATES })
  @IsIn(STATES)
  @IsOptional()
  status?: State;

  @WholeNumber({ maximum: 200, default: DEFAULT_PAGE })
  limit?: string;

  @ApiPropertyOptional({ description: 'The `next` of the page before.' })
  @Matches(NAME, { message: `before must be ${NAME_RULE}` })
  @IsOptional()
  before?: string;
}

class FailureDto {
  @ApiProperty()
  message!: string;
}

export class DispatchOutcomeDto {
  @ApiProperty()
  id!: string;

  @ApiProperty({ enum: STATES, description: '`unknown`: it may have had its effect. Only a read gives `running`.' })
  status!: State;

  @ApiPropertyOptional(ANY_JSON)
  result?: unknown;

  @ApiPropertyOptional({ description: "With `error`, the runner's words. With `unknown`, the reason." })
  error?: FailureDto;
}

class AskerDto implements Asker {
  @ApiPropertyOptional({ description: 'The name of the admin token.' })
  actor?: string;

  @ApiPropertyOptional()
  visitorId?: string;

  @ApiPropertyOptional()
  agent?: string;

  @ApiPropertyOptional()
  conversationId?: string;

  @ApiPropertyOptional()
  turnId?: string;

  @ApiPropertyOptional()
  approvalId?: string;

  @ApiPropertyOptional()
  approvedBy?: string;
}

export class DispatchDto extends TargetDto {
  @ApiProperty()
  id!: string;

  @ApiProperty({ enum: STATES })
  status!: State;

  @ApiProperty()
  effect!: string;

  @ApiPropertyOptional(ANY_JSON)
  args?: unknown;

  @ApiPropertyOptional()
  runnerId?: string;

  @ApiProperty()
  asker!: AskerDto;

  @ApiProperty({ type: String, format: 'date-time' })
  createdAt!: Date;

  @ApiPropertyOptional({ type: String, format: 'date-time' })
  endedAt?: Date;
}

export class DispatchesDto {
  @ApiProperty({ type: [DispatchDto], description: 'Newest first.' })
  dispatches!: DispatchDto[];

  @ApiPropertyOptional({ description: 'When there are more: pass it as `before`.' })
  next?: string;
}
