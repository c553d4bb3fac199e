import {
  applyDecorators,
  type ArgumentMetadata,
  BadRequestException,
  ValidationPipe,
} from '@nestjs/common';
import { ApiProperty, type ApiPropertyOptions } from '@nestjs/swagger';
import { IsISO8601, ValidateBy, validateSync, type ValidationError } from 'class-validator';
import { isObject } from '../common/is-object';
import { InvalidError } from '../common/refusals';

/** The admin port's global pipe. It refuses a bad path or query with 400, and a bad body with 422. */
export class AdminValidationPipe extends ValidationPipe {
  constructor() {
    super({
      transform: true,
      exceptionFactory: (errors) => new BadRequestException(describeErrors(errors)),
    });
  }

  override async transform(value: unknown, metadata: ArgumentMetadata): Promise<unknown> {
    // class-transformer would silently drop keys such as `constructor` from a policy's `env`.
    return metadata.type === 'body' && this.toValidate(metadata)
      ? validated(metadata.metatype as new () => object, value)
      : ((await super.transform(value, metadata)) as unknown);
  }
}

/**
 * A custom class-validator constraint. `check` throws to say what it expected, and `schema`
 * describes the field in /openapi.json.
 */
export function Checked(
  check: (value: unknown) => unknown,
  schema: ApiPropertyOptions,
): PropertyDecorator {
  const problemWith = (value: unknown): string | undefined => {
    try {
      check(value);
      return undefined;
    } catch (error) {
      return (error as Error).message.replace(/\.$/, '');
    }
  };
  return applyDecorators(
    ApiProperty(schema),
    ValidateBy({
      name: 'checked',
      validator: {
        validate: (value: unknown) => problemWith(value) === undefined,
        defaultMessage: (args) => `${args?.property}: ${problemWith(args?.value)}`,
      },
    }),
  );
}

/** A date, or a date and a time. */
export function IsTime(message?: string): PropertyDecorator {
  return applyDecorators(
    IsISO8601({ strict: true }, { message }),
    ApiProperty({ anyOf: ['date', 'date-time'].map((format) => ({ type: 'string', format })) }),
  );
}

function describeErrors(errors: readonly ValidationError[]): string {
  return errors
    .flatMap(({ constraints = {} }) => Object.values(constraints).slice(0, 1))
    .map((message) => (message.endsWith('.') ? message : `${message}.`))
    .join(' ');
}

/** JSON as a DTO. An unknown field is refused, as ignoring a misspelt limit would lift it. */
export function validated<Dto extends object>(type: new () => Dto, json: unknown): Dto {
  if (!isObject(json)) throw new InvalidError('Expected a JSON object.');
  const dto = new type();
  const known = Object.keys(dto);
  const unknown = Object.keys(json).filter((key) => !known.includes(key));
  if (unknown.length > 0) {
    const names = unknown.map((name) => JSON.stringify(name.slice(0, 50))).slice(0, 5);
    throw new InvalidError(
      `There is no field ${names.join(', ')}. The fields are ${known.join(', ')}.`,
    );
  }
  // A null stands for the default.
  const given = Object.entries(json).filter(([, value]) => value !== null);
  Object.assign(dto, Object.fromEntries(given));
  const errors = validateSync(dto);
  if (errors.length > 0) throw new InvalidError(describeErrors(errors));
  return dto;
}
