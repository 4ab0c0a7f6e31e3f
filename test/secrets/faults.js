// Preloaded into the real CLI. A signal brings about an error that quotes a secret, where nothing expects one.
const fault = () => Object.assign(new Error(`It broke on ${process.env.PLANTED}.`), { held: process.env.PLANTED });
process.on("SIGUSR2", () => console.error(fault()));
process.on("SIGWINCH", () => void Promise.reject(fault()));
