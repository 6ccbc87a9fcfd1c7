import type { PipeTransform } from '@nestjs/common';
import { validateSync } from 'class-validator';
import type { RequestHandler } from 'express';
import getRawBody from 'raw-body';
import { FoyerError } from '../../protocol/errors.js';
import { fieldsOf, isObject, parseJson, textOf } from '../../protocol/json.js';
import { quickCheckFor } from './quick-check.js';

export const MAX_BODY_BYTES = 128 * 1024;

const utf8 = new TextDecoder();

/** Reads the body as text, whatever its content type. Parsing waits until the caller has been authenticated. */
export const readBody: RequestHandler = (request, _response, next) => {
  if (request.method !== 'POST') return next();
  const options = { length: request.headers['content-length'], limit: MAX_BODY_BYTES };
  getRawBody(request, options, (error: getRawBody.RawBodyError | null, bytes) => {
    if (!error) {
      request.body = utf8.decode(bytes);
      return next();
    }
    // A client that is still sending would otherwise never get to read the refusal.
    request.resume();
    next(
      error.type === 'entity.too.large'
        ? new FoyerError('too_long', { message: `The request is larger than ${MAX_BODY_BYTES / 1024} KiB.` })
        : new FoyerError('bad_request', { message: 'The request body is incomplete.' }),
    );
  });
};

/** Copies the DTO's declared fields, and only those, from a query or a parsed body, and validates them. */
export class FieldsPipe<Dto extends object> implements PipeTransform<unknown, Dto> {
  private readonly isValid: (dto: Dto) => boolean;

  constructor(private readonly dto: new () => Dto) {
    this.isValid = quickCheckFor(dto);
  }

  transform(value: unknown): Dto {
    const given = fieldsOf(value);
    const dto = new this.dto();
    for (const field of Object.keys(dto)) Reflect.set(dto, field, given[field]);
    if (this.isValid(dto)) return dto;
    const [fault] = validateSync(dto, { stopAtFirstError: true, forbidUnknownValues: false });
    if (fault)
      throw new FoyerError('bad_request', { message: `${Object.values(fault.constraints ?? {}).join(', ')}.` });
    return dto;
  }
}

export class JsonPipe<Dto extends object> extends FieldsPipe<Dto> {
  override transform(text: unknown): Dto {
    const body = parseJson(textOf(text));
    if (!isObject(body)) throw new FoyerError('bad_request', { message: 'The request body must be a JSON object.' });
    return super.transform(body);
  }
}

/** For routes where the contract counts a missing or broken body as `{}`. */
export class OptionalJsonPipe<Dto extends object> extends FieldsPipe<Dto> {
  override transform(text: unknown): Dto {
    return super.transform(parseJson(textOf(text)));
  }
}
