import { applyDecorators } from '@nestjs/common';
import { ApiExtraModels, ApiProperty, ApiPropertyOptional, ApiResponse, getSchemaPath } from '@nestjs/swagger';
import {
  type ErrorBody,
  type ErrorCode,
  ERRORS,
  isIdentityCode,
  MAX_RETRY_AFTER_MS,
  type Remediation,
  REMEDIATION_ACTIONS,
  REMEDIATION_AUDIENCES,
} from '../../protocol/errors.js';

class RemediationDto implements Remediation {
  @ApiProperty({ enum: REMEDIATION_ACTIONS })
  action!: Remediation['action'];

  @ApiProperty({ enum: REMEDIATION_AUDIENCES })
  audience!: Remediation['audience'];
}

export class ErrorBodyDto implements ErrorBody {
  @ApiProperty({ description: 'English, and safe to show. It never holds text from the upstream.' })
  message!: string;

  @ApiProperty({ type: String, enum: Object.keys(ERRORS) })
  code!: ErrorCode;

  @ApiPropertyOptional({ description: 'On identity errors.' })
  remediation?: RemediationDto;

  @ApiPropertyOptional({ type: 'integer', minimum: 1, maximum: MAX_RETRY_AFTER_MS, description: 'On `RATE_LIMITED`.' })
  retryAfterMs?: number;

  @ApiPropertyOptional({
    type: String,
    enum: ['budget'],
    description: 'On `RATE_LIMITED`, when a daily budget is spent.',
  })
  reason?: ErrorBody['reason'];
}

const RETRY_AFTER = { 'Retry-After': { description: 'Seconds to wait, when known.', schema: { type: 'integer' } } };

/** Documents a route's errors from the catalogue: one response for each status, listing its codes. */
export function ApiErrors(...codes: ErrorCode[]): MethodDecorator {
  const statuses = new Set(codes.map((code) => ERRORS[code].status));
  const responses = [...statuses].map((status) => {
    const group = [...new Set(codes)].filter((code) => ERRORS[code].status === status);
    const error = {
      allOf: [{ $ref: getSchemaPath(ErrorBodyDto) }, { type: 'object', properties: { code: { enum: group } } }],
    };
    return ApiResponse({
      status,
      description: group.map((code) => `\`${code}\`: ${ERRORS[code].message}`).join('\n\n'),
      headers: status === 429 ? RETRY_AFTER : undefined,
      schema: { type: 'object', required: ['error'], properties: { error } },
    });
  });
  return applyDecorators(ApiExtraModels(ErrorBodyDto), ...responses);
}

/** What any route under the base path can answer. */
export const WIDGET_ERRORS: ErrorCode[] = ['forbidden_origin', 'internal'];

/** What a route that calls the upstream can pass on. */
export const UPSTREAM_ERRORS: ErrorCode[] = [
  'bad_request',
  'agent_not_allowed',
  'not_found',
  'rate_limited',
  'not_configured',
  'gateway_error',
  'unavailable',
];

export const IDENTITY_ERRORS: ErrorCode[] = Object.keys(ERRORS).filter(isIdentityCode);
