/** Of a project, an environment, a capability or a dispatch. These reach prompts, logs, terminals and paths. */
export const NAME = /^\w[\w.:-]{0,127}$/;
export const NAME_RULE = '1 to 128 letters, digits and _ . : -, beginning with a letter, a digit or _';

export const RUNNER_ID = /^rnr_[\da-f]{24}$/;
