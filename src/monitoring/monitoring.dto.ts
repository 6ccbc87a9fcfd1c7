import { ApiProperty, ApiPropertyOptional } from '@nestjs/swagger';
import { IsIn, IsOptional, Matches } from 'class-validator';
import { ADMIN_SCOPES, type AdminScope } from '../platform/config/admin-tokens.js';
import { BUDGETS } from '../platform/config/settings.js';
import { WholeNumber } from '../platform/http/whole-number.js';
import {
  type BudgetState,
  type Result,
  RESULTS,
  type Step,
  STEPS,
  type UsageReport,
  type UsageSums,
} from '../protocol/usage.js';

export const MAX_AGENTS = 100;
const COUNT = { type: 'integer', format: 'int64' } as const;

export class UsageQueryDto {
  @WholeNumber({ maximum: 366, default: 7, description: 'How far back.' })
  days?: string;

  @ApiPropertyOptional({ enum: STEPS, description: 'By default `hour` for one day, and otherwise `day`. In UTC.' })
  @IsOptional()
  @IsIn(STEPS)
  step?: Step;

  @ApiPropertyOptional({ description: "Only this agent's turns.", maxLength: 200 })
  @IsOptional()
  @Matches(/^\P{Cc}{1,200}$/u, { message: "agent must be one agent's id" })
  agent?: string;
}

class UsageSumsDto implements UsageSums {
  @ApiProperty({ ...COUNT, description: 'That ended, in whatever way.' })
  turns!: number;

  @ApiProperty({ ...COUNT, description: 'Turns whose result is `failed`.' })
  failures!: number;

  @ApiProperty({ ...COUNT, description: 'As the upstream reported them.' })
  tokens!: number;

  @ApiProperty({ ...COUNT, description: 'Turns for which it reported none.' })
  unreported!: number;
}

class PeriodUsageDto extends UsageSumsDto {
  @ApiProperty({ format: 'date-time' })
  from!: string;
}

class AgentUsageDto extends UsageSumsDto {
  @ApiProperty()
  agent!: string;
}

class OutcomeCountDto {
  @ApiProperty({ description: 'As in the audit log.' })
  outcome!: string;

  @ApiProperty({ enum: RESULTS })
  result!: Result;

  @ApiProperty(COUNT)
  turns!: number;
}

class BudgetStateDto implements BudgetState {
  @ApiProperty({ enum: BUDGETS })
  name!: BudgetState['name'];

  @ApiProperty({ ...COUNT, description: 'Tokens a day.' })
  limit!: number;

  @ApiPropertyOptional({ ...COUNT, description: 'Spent or reserved since midnight UTC. Not for `visitor`.' })
  used?: number;
}

export class UsageReportDto implements UsageReport {
  @ApiProperty({ enum: STEPS })
  step!: Step;

  @ApiProperty()
  total!: UsageSumsDto;

  @ApiProperty({ type: [PeriodUsageDto], description: 'Oldest first, with no gaps. The last is still going on.' })
  periods!: PeriodUsageDto[];

  @ApiProperty({ type: [AgentUsageDto], description: `The ${MAX_AGENTS} with the most tokens.` })
  agents!: AgentUsageDto[];

  @ApiProperty({ type: [OutcomeCountDto], description: 'The most frequent first.' })
  outcomes!: OutcomeCountDto[];

  @ApiProperty({ type: [BudgetStateDto], description: 'Those that are set, whatever the query.' })
  budgets!: BudgetStateDto[];
}

export class AdminTokenDto {
  @ApiProperty({ description: 'The actor in the audit log.' })
  name!: string;

  @ApiProperty({ type: [String], enum: ADMIN_SCOPES, description: '`admin` includes the others.' })
  scopes!: AdminScope[];
}
