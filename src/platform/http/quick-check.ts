import { getMetadataStorage, ValidationTypes } from 'class-validator';

type Check = (dto: object, value: unknown) => boolean;
type Decorator = ReturnType<ReturnType<typeof getMetadataStorage>['getTargetValidationMetadatas']>[number];

/**
 * True when a DTO is certain to pass `validateSync`, which takes ten times as long, because it looks up the decorators
 * for every object. It is left to judge the rest, and to say what is wrong.
 */
export function quickCheckFor(type: new () => object): (dto: object) => boolean {
  const storage = getMetadataStorage();
  const byField = storage.groupByPropertyName(storage.getTargetValidationMetadatas(type, '', false, false));
  const fields = Object.entries(byField).map(([name, decorators]) => ({
    name,
    conditions: decorators.filter(isCondition).map(({ constraints }) => constraints[0] as Check),
    rules: decorators.filter((decorator) => !isCondition(decorator)).flatMap(rulesOf),
  }));
  return (dto) =>
    fields.every(({ name, conditions, rules }) => {
      const holds = (check: Check): boolean => check(dto, Reflect.get(dto, name));
      return !conditions.every(holds) || rules.every(holds);
    });
}

function isCondition({ type }: Decorator): boolean {
  return type === ValidationTypes.CONDITIONAL_VALIDATION;
}

function rulesOf({ type, each, constraintCls, constraints, propertyName: property }: Decorator): Check[] {
  if (type === ValidationTypes.WHITELIST) return [];
  if (type !== ValidationTypes.CUSTOM_VALIDATION || each) return [() => false];
  return getMetadataStorage()
    .getTargetValidatorConstraints(constraintCls)
    .map(
      ({ instance }): Check =>
        (object, value) =>
          instance.validate(value, { targetName: '', object, property, value, constraints }) === true,
    );
}
