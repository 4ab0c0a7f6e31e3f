/** Import this file on first use. */
import { Ajv } from "ajv";
import { Ajv2020 } from "ajv/dist/2020.js";
import formats from "ajv-formats";

const OPTIONS = { strict: false, logger: false, meta: false, validateSchema: false, ownProperties: true } as const;

export function ajvFor(dialect: string): Ajv {
  return formats.default(new (/draft-0\d/.test(dialect) ? Ajv : Ajv2020)(OPTIONS));
}
