import { applyDecorators } from '@nestjs/common';
import { ApiProperty, ApiPropertyOptional } from '@nestjs/swagger';
import { IsIn, IsOptional, Matches } from 'class-validator';
import { WholeNumber } from '../../platform/http/whole-number.js';
import { AUDIT_FORMATS, type AuditFormat, type AuditPage, type AuditRecord } from '../../protocol/audit.js';
import type { JsonObject } from '../../protocol/json.js';

const TIME = 'ISO 8601. A date, or a time without a zone, is in UTC.';

function Filter(description?: string): PropertyDecorator {
  const message = '$property must be given once, with 1 to 1024 characters';
  return applyDecorators(ApiPropertyOptional({ description }), IsOptional(), Matches(/^\P{Cc}{1,1024}$/u, { message }));
}

export class AuditFilterDto {
  @Filter(`Rows from this time on. ${TIME}`)
  from?: string;

  @Filter(`Rows before this time. ${TIME}`)
  to?: string;

  @Filter('One type, or several with commas.')
  type?: string;

  @Filter()
  agent?: string;

  @Filter()
  conversationId?: string;

  @Filter()
  visitorId?: string;

  @Filter('As a row gives it. To search by the subject itself, use the header.')
  subjectDigest?: string;
}

export class AuditSearchDto extends AuditFilterDto {
  @WholeNumber({ maximum: 500, default: 50 })
  limit?: string;

  @ApiPropertyOptional({ description: 'The `next` of the page before. Send the same filters with it.' })
  @IsOptional()
  @Matches(/^\d{1,14}_\d{1,15}$/, { message: 'cursor must be the `next` of an earlier page' })
  cursor?: string;
}

export class AuditExportDto extends AuditFilterDto {
  @ApiPropertyOptional({ enum: AUDIT_FORMATS, default: 'jsonl' })
  @IsOptional()
  @IsIn(AUDIT_FORMATS)
  format?: AuditFormat;
}

export class AuditRecordDto implements AuditRecord {
  @ApiProperty()
  id!: string;

  @ApiProperty({ type: 'integer', format: 'int64', description: 'The order of arrival. It has gaps.' })
  seq!: number;

  @ApiProperty({ format: 'date-time' })
  at!: string;

  @ApiProperty({ example: 'turn.started' })
  type!: string;

  @ApiPropertyOptional({ description: 'The name of the admin token.' })
  actor?: string;

  @ApiPropertyOptional()
  agent?: string;

  @ApiPropertyOptional()
  conversationId?: string;

  @ApiPropertyOptional()
  turnId?: string;

  @ApiPropertyOptional({ type: 'object', additionalProperties: true })
  details?: JsonObject;

  @ApiPropertyOptional()
  visitorId?: string;

  @ApiPropertyOptional({ description: "A keyed hash of the host's id for the user." })
  subjectDigest?: string;

  @ApiPropertyOptional()
  clientIp?: string;

  @ApiPropertyOptional({ description: 'With `FOYER_AUDIT_CONTENT`.' })
  content?: string;
}

export class AuditPageDto implements AuditPage {
  @ApiProperty({ type: [AuditRecordDto], description: 'Newest first.' })
  events!: AuditRecordDto[];

  @ApiPropertyOptional({ description: 'The `cursor` of the next page, if there is one.' })
  next?: string;
}
