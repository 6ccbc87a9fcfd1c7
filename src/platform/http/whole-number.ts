import { applyDecorators } from '@nestjs/common';
import { ApiPropertyOptional } from '@nestjs/swagger';
import { IsOptional, ValidateBy } from 'class-validator';

/** An optional query parameter from 1 to `maximum`. It stays text, and its default is the handler's to apply. */
export function WholeNumber(schema: { maximum: number; default: number; description?: string }): PropertyDecorator {
  const validator = {
    validate: (text: unknown): boolean =>
      typeof text === 'string' && /^[1-9]\d*$/.test(text) && Number(text) <= schema.maximum,
    defaultMessage: (): string => `$property must be a whole number from 1 to ${schema.maximum}`,
  };
  return applyDecorators(
    ApiPropertyOptional({ type: 'integer', minimum: 1, ...schema }),
    IsOptional(),
    ValidateBy({ name: 'wholeNumber', validator }),
  );
}
