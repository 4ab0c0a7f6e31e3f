// Preloaded into the real CLI. The process takes it that it began at the time in CLOCK_AT, and its clock runs on from there.
import "../support/database-clock.js";

const { now } = Date;
const began = Date.parse(process.env.CLOCK_AT);
const shift = began - performance.timeOrigin;

Date.now = () => Math.floor(now() + shift);
Object.defineProperty(performance, "timeOrigin", { value: began });
