/** Long sweeps are sampled, unless CORDON_TEST_THOROUGH is set. */
export const IS_THOROUGH = Boolean(process.env.CORDON_TEST_THOROUGH);

/** The first `count` cases, or all of them in a thorough run. */
export const sampled = (count, cases) => (IS_THOROUGH ? cases : cases.slice(0, count));
