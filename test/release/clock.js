// Preloaded, to move this process's clock by CLOCK_SHIFT milliseconds.
const shift = Number(process.env.CLOCK_SHIFT);
const now = () => RealDate.now() + shift;
const RealDate = Date;

globalThis.Date = new Proxy(RealDate, {
  construct: (_, args, target) => Reflect.construct(RealDate, args.length > 0 ? args : [now()], target),
  get: (_, key) => (key === "now" ? now : RealDate[key]),
});
Object.defineProperty(performance, "timeOrigin", { value: performance.timeOrigin + shift });
